"""Settings of Darrell's method."""

from dataclasses import dataclass

from .fields import setting


@dataclass(frozen=True, kw_only=True)
class DescriptionSettings:
    """Description length"""

    detail: float = setting(
        1.0, "Higher finds smaller steps and more parts; lower finds fewer.", low=0.1, high=10.0
    )
    noise: tuple[float, ...] = setting(
        (0.0, 0.0),
        "Fixes the standard deviation of depth to a + b·z², for z in meters. Zeros estimate it.",
        unit="m, 1/m",
        low=0.0,
        high=1.0,
    )
    k_p: float = setting(
        4.5, "Saved by a sample that a part explains.", unit="bits", low=0.01, high=1000.0
    )
    k_r: float = setting(
        0.72, "Cost of a residual of one standard deviation.", unit="bits", low=0.001, high=1000.0
    )
    k_x: float = setting(4.0, "Cost of a model's parameter.", unit="bits", low=0.0, high=1e6)
    k_l: float = setting(0.4, "Cost of a link of a border.", unit="bits", low=0.0, high=1000.0)
    continuation_steps: int = setting(
        8, "Values of K that the network runs at. 1 turns continuation off.", low=1, high=100
    )
    continuation_decay: float = setting(
        0.4, "Each K over the one before. The last K is 0.", low=0.01, high=0.99
    )
    relaxed: bool = setting(
        True, "Whether hypotheses may share pixels, rule (3.5), or not, the greedy rule (3.4)."
    )
    overlap_functions: bool = setting(
        False, "In an intensity image, describe shadows and highlights as layers over a surface."
    )
    threads: int = setting(
        1,
        "Threads for the passes over pixels, at most one a megapixel. Results do not depend on it.",
        low=1,
        high=16,
    )
