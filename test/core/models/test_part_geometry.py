import math

import numpy as np
import pytest

from mdl_segmentation import Kind, Segmenter
from mdl_segmentation.core.models import part_geometry as geometry
from mdl_segmentation.core.parts import create_blank_parts
from mdl_segmentation.numeric.jit import kernel
from mdl_segmentation.numeric.vectors import get_vector_columns
from mdl_segmentation.synthetic import IDEAL, render


@kernel
def query_part(part, point):
    x, y = point[0] / point[2], point[1] / point[2]
    surface_point, normal = geometry.compute_surface_point(part, x, y, point[2])
    distance = geometry.compute_signed_distance(part, point)
    return surface_point, normal, distance, geometry.evaluate_part(part, x, y)


def create_cone():
    """Apex up, 1 m ahead, with a radius of 0.1 m at its center and a half angle of 30 degrees."""
    parts = create_blank_parts(1)
    columns = {"kind": Kind.CONE, "center_x": 0, "center_y": 0, "center_z": 1, "radius": 0.1}
    columns |= {"axis_x": 0, "axis_y": -1, "axis_z": 0, "half_angle": math.radians(30), "c9": 1}
    for name, value in (columns | {"box_length": 0.1, "box_width": 0.2}).items():
        parts[name] = value
    return parts[0]


def test_a_cone_narrows_along_its_axis():
    normal = np.array([0, -0.5, -math.sqrt(0.75)])
    on_cone = np.array([0, -0.05, 0.9 + 0.05 * math.tan(math.radians(30))])
    point, found_normal, distance, _ = query_part(create_cone(), tuple(on_cone + 0.01 * normal))
    assert point == pytest.approx(on_cone, abs=1e-6)
    assert found_normal == pytest.approx(normal, abs=1e-6)
    assert distance == pytest.approx(0.01, abs=1e-6)
    assert geometry.select_primitive(create_cone()) == geometry.Primitive.FRUSTUM
    assert geometry.get_end_radii(create_cone()) == pytest.approx((0.1289, 0.0711), abs=1e-4)


def test_each_part_passes_through_its_pixels():
    frame = render("tabletop", sensor=IDEAL)
    result = Segmenter().segment(frame.depth, frame.camera)
    parts = result.parts[result.parts["pixels"] > 1000]
    assert {Kind.PLANE, Kind.CYLINDER, Kind.SPHERE} <= set(parts["kind"])
    for part, expected_normal in zip(parts, get_vector_columns(parts, "normal_")):
        points = result.points[result.labels == part["id"]].astype(float)
        point = points[np.square(points - points.mean(0)).sum(1).argmin()]
        surface_point, normal, distance, inverse_depth = query_part(part, tuple(point))
        assert surface_point == pytest.approx(point, abs=0.002)
        assert distance == pytest.approx(0, abs=0.002)
        assert 1 / inverse_depth == pytest.approx(point[2], abs=0.002)
        assert np.dot(normal, expected_normal) > 0.9
