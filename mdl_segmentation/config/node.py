"""Settings of the node, some of which `bag` reads too."""

from dataclasses import dataclass

from .fields import setting


@dataclass(frozen=True, kw_only=True)
class NodeSettings:
    """Node"""

    input: str = setting(
        "depth", "The topic that frames arrive on.", choices=("depth", "points", "image")
    )
    transport: str = setting(
        "raw",
        "How depth images travel: `compressedDepth` reads `<depth topic>/compressedDepth`.",
        choices=("raw", "compressedDepth"),
    )
    every_frame: bool = setting(
        False,
        "Queue frames, up to 256 MB, and process them all, for replay. Otherwise only the newest "
        "is processed.",
    )
    up_frame: str = setting(
        "", "A TF frame whose z axis points up, such as `base_link`. It overrides `up`."
    )
    target_frame: str = setting(
        "",
        "The TF frame of the tables, clouds, markers and detections. Empty means the input's.",
    )
    image_axes: str = setting(
        "auto",
        "The axes of a depth image's frame. Auto takes them as optical unless TF shows an "
        "x-forward frame, as Gazebo's is without `optical_frame_id`.",
        choices=("auto", "optical", "x_forward"),
    )
    mask_timeout: float = setting(
        1.0,
        "How long a frame waits for its `ignore_mask` and `instance_labels`, where those topics "
        "have a publisher.",
        unit="s",
        low=0.0,
        high=60.0,
    )
    marker_rate: float = setting(
        5.0, "The node publishes markers at most this often.", unit="Hz", low=0.01, high=1000.0
    )
    marker_points: int = setting(
        10000,
        "Limit on the points of a marker array. Beyond it, small parts are simplified or omitted.",
        low=500,
        high=1_000_000,
    )
