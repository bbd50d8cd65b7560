"""Viewing rays against the lens equations."""

import numpy as np
import pytest

from mdl_segmentation import Camera

SHAPE = (240, 320)
ROWS, COLUMNS = np.indices(SHAPE)
RADII = np.hypot(COLUMNS - 159.5, ROWS - 119.5)


def compute_ray_radii(focal_length, distortion, model="plumb_bob"):
    rays = Camera(focal_length, focal_length, 159.5, 119.5, distortion, model).rays(SHAPE)
    return np.hypot(rays[..., 0], rays[..., 1], dtype=float)


@pytest.mark.parametrize(
    ("focal_length", "k"),
    [
        (195, (-0.283, 0.074, 0, 0, 0, 0)),  # strong barrel distortion
        (150, (0.5, 0.3, 0, 0, 0, 0)),  # strong pincushion distortion
        (158, (5.4, 3.4, 0.17, 5.7, 5.2, 0.92)),  # an Azure Kinect's wide field of view
    ],
)
def test_rays_reproject_within_a_hundredth_of_a_pixel_up_to_the_corners(focal_length, k):
    radii = compute_ray_radii(focal_length, (*k[:2], 0, 0, *k[2:]))
    numerator, denominator = (np.polyval([*terms[::-1], 1], radii**2) for terms in (k[:3], k[3:]))
    assert np.abs(focal_length * radii * numerator / denominator - RADII).max() < 0.01


def test_pixels_beyond_the_maximum_of_the_polynomial_have_no_ray():
    max_radius = 200 * 2 / 3 / np.sqrt(0.9)  # of r - 0.3 r³, in pixels
    is_invalid = np.isnan(compute_ray_radii(200, (-0.3, 0, 0, 0)))
    assert is_invalid[max_radius + 0.1 < RADII].all()
    assert not is_invalid[max_radius - 0.1 > RADII].any()


def test_a_fisheye_has_rays_up_to_90_degrees_only():
    angles = np.arctan(compute_ray_radii(100, (-0.02, 0, 0, 0), "equidistant"))
    max_radius = 100 * (np.pi / 2 - 0.02 * (np.pi / 2) ** 3)
    assert np.isnan(angles[max_radius < RADII]).all()
    assert np.abs(100 * (angles - 0.02 * angles**3) - RADII)[max_radius - 1 > RADII].max() < 0.01


@pytest.mark.parametrize(
    "lens", [(), ((-0.2, 0.05, 0.002, -0.001),), ((0.1, 0.02, 0, 0), "equidistant")]
)
def test_projection_inverts_the_rays(lens):
    camera = Camera(250, 260, 150, 110, *lens)
    pixels = camera.project_points(2.5 * camera.rays(SHAPE))
    assert np.abs(pixels - np.dstack([COLUMNS, ROWS])).max() < 0.01
    assert np.isnan(camera.project_points([[0, 0, 0], [1, 1, -1]])).all()


def test_no_pixels_give_no_rays():
    camera = Camera(100, 100, 0, 0, (0.1, 0, 0, 0))
    assert camera.rays_at(np.zeros(0), np.zeros(0)).shape == (0, 2)
