"""Settings for the interpretation of input frames."""

from dataclasses import dataclass

from .fields import setting


@dataclass(frozen=True, kw_only=True)
class FrameSettings:
    """Frames"""

    mode: str = setting(
        "range",
        "The segmentation method of the node and the commands.",
        choices=("range", "intensity", "silhouette"),
    )
    depth_scale: float = setting(
        0.0,
        "Size of one depth unit. 0 reads integers as millimeters and floats as meters.",
        unit="m",
        low=0.0,
        high=1000.0,
    )
    intrinsics: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0, 0.0),
        "The frame's fx, fy, cx and cy, to use instead of any CameraInfo. Zeros mean not set.",
        unit="px",
    )
    lens: str = setting(
        "auto",
        "Whether depth is raw (CameraInfo's K and D) or rectified (P). Auto takes it as raw if D "
        "is not zero.",
        choices=("auto", "raw", "rectified"),
    )
    resized: bool = setting(
        False,
        "Scale the CameraInfo to a frame of another size. Otherwise such a frame is rejected, "
        "since it may be a crop.",
    )
    min_range: float = setting(0.01, "Nearer pixels are invalid.", unit="m", low=0.001, high=1e4)
    max_range: float = setting(1000.0, "Farther pixels are invalid.", unit="m", low=0.001, high=1e4)
    crop: tuple[int, ...] = setting(
        (0, 0, 0, 0),
        "Margins to exclude: left, top, right, bottom. Labels keep the input's size.",
        unit="px",
        low=0,
        high=8192,
    )
    decimation: int = setting(
        1, "Use every nth row and column. Labels keep the input's size.", low=1, high=16
    )
