"""Settings of Pentland's method."""

from dataclasses import dataclass

from .fields import setting


@dataclass(frozen=True, kw_only=True)
class SilhouetteSettings:
    """Silhouettes"""

    silhouette_from: str = setting(
        "auto",
        "What the node and the commands threshold to get a silhouette. Auto is range for depth and "
        "intensity otherwise; mask takes every pixel that is not 0.",
        choices=("auto", "range", "intensity", "motion", "texture", "mask"),
    )
    silhouette_side: str = setting(
        "auto",
        "Which side of the threshold is the foreground: low is near, dark or smooth. Auto takes "
        "the near side of range, and otherwise the side with fewer pixels on the image border.",
        choices=("auto", "low", "high"),
    )
    motion_memory: int = setting(
        150,
        "A change that persists this long becomes background.",
        unit="frames",
        low=1,
        high=60000,
    )
    k_1: float = setting(
        1.0,
        "Savings for a foreground cell that a pattern covers.",
        unit="bits",
        low=0.01,
        high=100.0,
    )
    k_2: float = setting(
        5.0, "Cost of a background cell that a pattern covers.", unit="bits", low=0.01, high=100.0
    )
    k_3: float = setting(
        14.0,
        "Cost of a pattern. Higher drops small parts; a component has up to 4,000 cells.",
        unit="bits",
        low=1.0,
        high=10000.0,
    )
    pattern_priors: tuple[float, ...] = setting(
        (1.0, 1.0, 1.0),
        "Relative probabilities of ellipses, boxes and tapers. 0 leaves a family out.",
        low=0.0,
    )
    pattern_sizes: int = setting(2, "Widths per octave in the pattern bank.", low=1, high=4)
    pattern_aspects: int = setting(
        6, "Ratios of length to width in the pattern bank.", low=2, high=12
    )
    pattern_angles: int = setting(12, "Orientations per 180° in the pattern bank.", low=2, high=36)
    refine_patterns: bool = setting(
        True, "Fit each pattern to the mask. Otherwise it keeps the bank's size and angle."
    )
    join_patterns: bool = setting(
        True, "Merge patterns that no neck or concavity separates into one part."
    )
