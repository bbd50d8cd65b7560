import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mdl_segmentation.io.transforms import rotate_quaternions


def test_quaternions_are_rotated_and_a_nan_row_stays_nan():
    rotation, orientations = (
        Rotation.from_rotvec((0.3, -2, 1)),
        Rotation.from_rotvec(np.eye(3) + 0.4),
    )
    quaternions = np.vstack([orientations.as_quat(), np.full(4, np.nan)])
    rotated = rotate_quaternions(quaternions, rotation.as_matrix())
    assert_allclose(
        Rotation.from_quat(rotated[:3]).as_matrix(), (rotation * orientations).as_matrix()
    )
    assert np.isnan(rotated[3]).all()
