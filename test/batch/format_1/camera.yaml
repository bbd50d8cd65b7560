image_width: 64
image_height: 48
camera_matrix: {rows: 3, cols: 3, data: [52.5, 0, 31.5, 0, 52.5, 23.5, 0, 0, 1]}
