# A file to start from, for `settings:=`, `--params-file` and `mdl-segment`.
# The values are the defaults; docs/settings.md lists all settings.
/**:
  ros__parameters:
    mode: range        # or intensity, or silhouette
    detail: 1.0        # higher finds smaller steps and more parts
    max_range: 1000.0  # meters
    decimation: 1
    up_frame: ""       # e.g. base_link; enables slopes, heights, ground and obstacles
    marker_rate: 5.0   # Hz
