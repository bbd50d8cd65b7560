"""The camera model: intrinsics, lens distortion, and the viewing ray of each pixel."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

_COEFFICIENT_COUNTS = {
    "plumb_bob": (4, 5, 8, 12, 14),
    "rational_polynomial": (4, 5, 8, 12, 14),
    "equidistant": (4,),
}
# In normalized image coordinates. A ray that reprojects farther from its pixel is invalid.
_MAX_REPROJECTION_ERROR = 1e-5
# OpenCV's default of 5 iterations leaves errors of several pixels in a wide lens's corners.
_UNDISTORT_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 500, 1e-7)
_CHUNK_SIZE = 1 << 14  # points per call: `projectPoints` also allocates a Jacobian for each

_Transform = Callable[[np.ndarray, np.ndarray, str], np.ndarray]


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with the lens distortion of an unrectified image.

    `distortion` and `model` are CameraInfo's `d` and `distortion_model`. The number of
    coefficients, not the name, selects the radial model, because drivers mislabel them.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    model: str = "plumb_bob"

    def __post_init__(self) -> None:
        fields = vars(self)  # the instance is frozen
        for name in ("fx", "fy", "cx", "cy"):
            fields[name] = value = float(fields[name])
            if not math.isfinite(value):
                raise ValueError(f"the camera's {name} must be finite, not {value}")
        if min(self.fx, self.fy) <= 0:
            raise ValueError(f"the camera's fx and fy must be above 0, not {self.fx} and {self.fy}")
        distortion = tuple(map(float, self.distortion))
        fields["distortion"] = distortion if any(distortion) else ()
        if self.distortion:
            self._validate_distortion()

    def _validate_distortion(self) -> None:
        if self.model not in _COEFFICIENT_COUNTS:
            model_names = ", ".join(_COEFFICIENT_COUNTS)
            raise ValueError(
                f"the distortion model must be one of {model_names}, not {self.model!r}"
            )
        if len(self.distortion) not in _COEFFICIENT_COUNTS[self.model]:
            raise ValueError(
                f"distortion model {self.model} does not have {len(self.distortion)} coefficients; "
                f"the valid counts are {_COEFFICIENT_COUNTS[self.model]}"
            )
        if not all(map(math.isfinite, self.distortion)):
            raise ValueError(f"the distortion must be finite, not {self.distortion}")
        if any(self.distortion[12:]):
            raise ValueError("a tilted sensor (distortion terms 13 and 14) needs a rectified image")

    def window(self, left: int, top: int, stride: int = 1) -> Camera:
        """Return the camera of `image[top::stride, left::stride]`."""
        cx, cy = (self.cx - left) / stride, (self.cy - top) / stride
        return Camera(self.fx / stride, self.fy / stride, cx, cy, self.distortion, self.model)

    def rays_at(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Return (..., 2) float64 x/z and y/z of the rays through columns `u` and rows `v`.

        NaN where the lens model has no ray, as outside the image circle of a fisheye.
        """
        rays = np.empty((*np.broadcast(u, v).shape, 2))
        rays[..., 0], rays[..., 1] = (u - self.cx) / self.fx, (v - self.cy) / self.fy
        return self._transform_in_chunks(_undistort_points, rays) if self.distortion else rays

    def project_points(self, points: np.ndarray) -> np.ndarray:
        """Return the (..., 2) column and row of (..., 3) optical-frame points; NaN for z <= 0."""
        points = np.asarray(points, float)
        rays = points[..., :2] / np.where(points[..., 2:] > 0, points[..., 2:], np.nan)
        if self.distortion:
            rays = self._transform_in_chunks(_distort_points, rays)
        return rays * (self.fx, self.fy) + (self.cx, self.cy)

    def _transform_in_chunks(self, transform: _Transform, points: np.ndarray) -> np.ndarray:
        result, coefficients = points.reshape(-1, 1, 2).copy(), np.array(self.distortion)
        for start in range(0, len(result), _CHUNK_SIZE):
            chunk = result[start : start + _CHUNK_SIZE]
            chunk[:] = transform(chunk, coefficients, self.model)
        return result.reshape(points.shape)

    def rays(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return the (rows, columns, 3) read-only float32 point at z = 1 on each pixel's ray."""
        return _compute_pixel_rays(self, shape[0], shape[1])


def _distort_points(rays: np.ndarray, coefficients: np.ndarray, model: str) -> np.ndarray:
    """Apply the distortion to (n, 1, 2) normalized points."""
    if model == "equidistant":
        return cv2.fisheye.distortPoints(rays, np.eye(3), coefficients)
    points = np.insert(rays, 2, 1.0, axis=-1)
    return cv2.projectPoints(points, np.zeros(3), np.zeros(3), np.eye(3), coefficients)[0]


def _undistort_points(points: np.ndarray, coefficients: np.ndarray, model: str) -> np.ndarray:
    """Invert the distortion of (n, 1, 2) normalized points, with NaN where it has no inverse."""
    identity = np.eye(3)
    if model == "equidistant":
        rays = cv2.fisheye.undistortPoints(points, identity, coefficients)
    else:
        # OpenCV 5 merged the two functions.
        undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        rays = undistort(
            points, identity, coefficients, R=None, P=None, criteria=_UNDISTORT_CRITERIA
        )
    projected = _distort_points(rays, coefficients, model)
    # OpenCV does not report a failure to converge. Far outside its calibrated range, a polynomial
    # also changes sign, and maps a ray to the opposite side of the image.
    is_valid = np.abs(projected - points).max(-1) < _MAX_REPROJECTION_ERROR
    is_valid &= (rays * points).sum(-1) >= 0
    return np.where(is_valid[..., None], rays, np.nan)


@lru_cache(maxsize=2)
def _compute_pixel_rays(camera: Camera, rows: int, columns: int) -> np.ndarray:
    rays = np.ones((rows, columns, 3), np.float32)
    rays[..., :2] = camera.rays_at(np.arange(columns), np.arange(rows)[:, None])
    rays.flags.writeable = False
    return rays
