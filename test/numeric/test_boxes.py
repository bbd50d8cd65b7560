import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mdl_segmentation.numeric.boxes import find_long_axis, measure_box
from mdl_segmentation.numeric.jit import kernel


@kernel
def fit_box(points, z_axis, length_weight=1.0):
    x_axis = find_long_axis(points, z_axis, length_weight)
    return x_axis, measure_box(points, x_axis, z_axis)


@pytest.mark.parametrize("seed", range(5))
def test_the_box_of_a_rotated_cuboid_has_its_axes_and_sides(seed):
    axes = Rotation.from_rotvec(np.random.default_rng(seed).normal(size=3)).as_matrix()
    corners = (np.argwhere(np.ones((2, 2, 2))) - 0.5) * (0.3, 0.2, 0.1)
    x_axis, (center, sides) = fit_box(np.float32(corners @ axes.T + (1, 2, 3)), tuple(axes[:, 2]))
    assert abs(x_axis @ axes[:, 0]) == pytest.approx(1, abs=1e-4)
    assert center == pytest.approx((1, 2, 3), abs=1e-4)
    assert sides == pytest.approx((0.3, 0.2, 0.1), abs=0.002)


def test_without_length_weight_the_narrowest_rectangle_is_found():
    points = np.array([(0, 0, 0), (4, 0, 0), (0, 3, 0)], np.float32)
    x_axis, _ = fit_box(points, (0.0, 0.0, 1.0), 0.0)
    assert np.abs(x_axis) == pytest.approx((0.8, 0.6, 0), abs=0.01)
