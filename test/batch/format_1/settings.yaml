/**:
  ros__parameters:
    mode: range
    detail: 1.0
    max_range: 4
    decimation: 1
    up: [0, -0.8, -0.6]
    up_frame: ""
    marker_rate: 5.0
    marker_points: 500
