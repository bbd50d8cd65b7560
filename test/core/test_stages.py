"""Each stage of the search contributes: the description is wrong or longer without it."""

import numpy as np
import pytest

from mdl_segmentation import Kind
from mdl_segmentation.core.pipeline import SurfaceSegmenter
from mdl_segmentation.core.search.search import Stages
from mdl_segmentation.synthetic.solids import ball, cylinder
from test.core.matching import get_kind_mask, measure_overlap, place_on_floor, segment_scene


@pytest.mark.parametrize("kind", [Kind.CYLINDER, Kind.SPHERE])
def test_a_curved_surface_is_one_part_only_with_the_network(kind, monkeypatch):
    world = place_on_floor(cylinder((-0.2, 0, 0), 0.1, 0.2), ball((0.15, 0, 0), 0.12))
    overlaps = []
    for stages in (Stages(), Stages(network=False)):
        monkeypatch.setattr(SurfaceSegmenter, "stages", stages)
        frame, result = segment_scene(world)
        overlaps.append(measure_overlap(result.labels, get_kind_mask(frame, kind))[1])
    assert overlaps[0] > 0.9
    assert overlaps[1] < 0.6


def test_an_occluded_wall_is_one_part_only_with_the_occlusion_stage(monkeypatch):
    part_count = len(segment_scene("cylinder")[1].parts)
    monkeypatch.setattr(SurfaceSegmenter, "stages", Stages(occlusion=False))
    parts = segment_scene("cylinder")[1].parts
    assert len(parts) > part_count
    assert np.count_nonzero(parts["kind"] == Kind.CYLINDER) == 1
