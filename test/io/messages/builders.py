"""Messages as drivers and image_transport fill them in, written from the wire formats."""

import struct

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mdl_segmentation import Camera
from mdl_segmentation.io.messages.encode import build_image_message
from mdl_segmentation.io.outputs import OUTPUTS
from mdl_segmentation.io.transforms import create_transform

typesys = pytest.importorskip("rosbags.typesys")

STORE = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
CAMERA = Camera(140.0, 142.0, 81.5, 58.0)
SHAPE = (120, 160)


def create_message(type_name, /, **fields):
    return STORE.types[type_name](**fields)


def build_header(seconds=1.0, frame_id="camera"):
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    stamp = create_message("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return create_message("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)


def to_byte_array(data):
    return np.frombuffer(bytes(data), np.uint8)


def replace_fields(message, **fields):
    for name, value in fields.items():
        assert hasattr(message, name)
        setattr(message, name, value)
    return message


def build_image(pixels, encoding, *, padding=0, is_bigendian=False, header=None):
    ordered = pixels.astype(pixels.dtype.newbyteorder(">" if is_bigendian else "<"))
    rows = np.pad(ordered.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)), "edge")
    message = build_image_message(rows, "mono8", header or build_header(), create_message)
    return replace_fields(
        message, width=pixels.shape[1], encoding=encoding, is_bigendian=int(is_bigendian)
    )


def build_compressed(data, message_format, header=None):
    fields = {
        "header": header or build_header(),
        "format": message_format,
        "data": to_byte_array(data),
    }
    return create_message("sensor_msgs/msg/CompressedImage", **fields)


def encode_image(pixels, extension=".png"):
    return cv2.imencode(extension, pixels)[1].tobytes()


def encode_rvl(pixels):
    numbers, previous, flat = [], 0, pixels.ravel().astype(np.int16).tolist()
    index = 0
    while index < len(flat):
        start = index
        while index < len(flat) and flat[index] == 0:
            index += 1
        first_nonzero = index
        while index < len(flat) and flat[index] != 0:
            index += 1
        numbers += [first_nonzero - start, index - first_nonzero]
        for value in flat[first_nonzero:index]:
            numbers.append(
                2 * (value - previous) if value >= previous else 2 * (previous - value) - 1
            )
            previous = value
    digits = "".join(
        f"{(number >> shift & 7) | 8 * (number >> shift > 7):x}"
        for number in numbers
        for shift in range(0, max(number.bit_length(), 1), 3)
    )
    words = np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4")
    return struct.pack("<II", *pixels.shape[::-1]) + words.astype("<u4").tobytes()


def build_compressed_depth(depth, codec="png", *, quantization=100.0, depth_max=10.0, header=None):
    encoding, a, b, codes = "16UC1", np.nan, -np.inf, depth  # A and B are left uninitialized
    if depth.dtype.kind == "f":
        encoding, a = "32FC1", quantization * (quantization + 1)
        b = 1 - a / depth_max
        with np.errstate(all="ignore"):
            codes = np.where(depth < depth_max, a / depth + b, 0).astype(np.int64).astype(np.uint16)
    data = struct.pack("<iff", 0, a, b) + (
        encode_rvl(codes) if codec == "rvl" else encode_image(codes)
    )
    return build_compressed(data, f"{encoding}; compressedDepth {codec}", header)


def build_matrix(camera, columns=3):
    rows = [[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]]
    return np.array(rows, float)[:, :columns].ravel()


def build_camera_info(camera=CAMERA, shape=SHAPE, *, roi=(0, 0, 0, 0), header=None, **fields):
    region = dict(zip(("x_offset", "y_offset", "width", "height"), roi))
    message = create_message(
        "sensor_msgs/msg/CameraInfo",
        header=header or build_header(),
        height=shape[0],
        width=shape[1],
        distortion_model=camera.model,
        d=np.array(camera.distortion or [0.0] * 5),
        k=build_matrix(camera),
        r=np.eye(3).ravel(),
        p=build_matrix(camera, 4),
        binning_x=0,
        binning_y=0,
        roi=create_message("sensor_msgs/msg/RegionOfInterest", **region, do_rectify=False),
    )
    return replace_fields(message, **fields)


def build_cloud(points, *, offsets=(0, 4, 8), point_step=16, padding=0, dtype="<f4", header=None):
    rows, columns, _ = points.shape
    layout = {"names": list("xyz"), "formats": [dtype] * 3, "offsets": offsets}
    table = np.zeros((rows, columns), np.dtype({**layout, "itemsize": point_step}))
    fields = []
    for axis, (name, offset) in enumerate(zip("xyz", offsets)):
        table[name] = points[..., axis]
        layout = {"offset": offset, "datatype": 7 if dtype[-1] == "4" else 8, "count": 1}
        fields.append(create_message("sensor_msgs/msg/PointField", name=name, **layout))
    data = np.pad(table.view(np.uint8), ((0, 0), (0, padding)))
    return create_message(
        "sensor_msgs/msg/PointCloud2",
        header=header or build_header(),
        height=rows,
        width=columns,
        fields=fields,
        is_bigendian=dtype[0] == ">",
        point_step=point_step,
        row_step=data.shape[1],
        data=data.ravel(),
        is_dense=False,
    )


def compute_points(depth, camera=CAMERA, *, x_forward=False):
    points = camera.rays(depth.shape) * depth[..., None]
    return points[..., [2, 0, 1]] * (1, -1, -1) if x_forward else points


def render_board_and_wall(shift=0, shape=SHAPE):
    """Meters: a board at 1 m before a wall at 2 m, with a hole of invalid pixels."""
    depth = np.full(shape, 2.0, np.float32)
    depth[30:80, 40 + shift : 100 + shift] = 1.0
    depth[100:104, 10:14] = np.nan
    return depth


def to_millimeters(depth):
    return np.rint(np.nan_to_num(depth) * 1000).astype(np.uint16)


def build_transform(parent, child, matrix, seconds=0.0):
    """A TransformStamped of the (4, 4) pose of `child` in `parent`."""
    translation = dict(zip("xyz", matrix[:3, 3].tolist()))
    quaternion = dict(zip("xyzw", Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()))
    return create_message(
        "geometry_msgs/msg/TransformStamped",
        header=build_header(seconds, parent),
        child_frame_id=child,
        transform=create_message(
            "geometry_msgs/msg/Transform",
            translation=create_message("geometry_msgs/msg/Vector3", **translation),
            rotation=create_message("geometry_msgs/msg/Quaternion", **quaternion),
        ),
    )


def create_pose(translation=(0, 0, 0), roll=0.0, pitch=0.0, yaw=0.0):
    """(4, 4), with angles in degrees."""
    rotation = Rotation.from_euler("xyz", (roll, pitch, yaw), degrees=True)
    return create_transform(rotation.as_matrix(), translation)


def build_output(name, frame):
    assert not OUTPUTS[name].find_missing_input(frame)
    message = OUTPUTS[name].build_message(frame, create_message)
    is_serialized = isinstance(message, bytes)
    return STORE.deserialize_cdr(message, OUTPUTS[name].type) if is_serialized else message
