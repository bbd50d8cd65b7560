"""Overlap functions in intensity mode."""

import numpy as np
import pytest

from benchmarks.experiments.images import (
    create_exact_breaks,
    create_four_surfaces,
    create_lit_surface,
)
from mdl_segmentation import Config, Segmenter
from mdl_segmentation.core.overlap import Overlap

LAYERS = Config(overlap_functions=True)


def segment_with_layers(image):
    return Segmenter(LAYERS).segment_intensity(image)


def compute_iou(first, second):
    return np.sum(first & second) / np.sum(first | second)


@pytest.mark.parametrize("blur", [0, 2])
def test_a_shadow_and_a_highlight_leave_the_surface_one_part(blur):
    image, band, disk = create_lit_surface(gain=0.5, offset=50, blur=blur)
    result = segment_with_layers(image)
    surface, highlight, shadow = np.sort(result.parts, order="overlap")
    assert np.mean(result.labels == surface["id"]) > 0.999
    assert surface["pixels"] == result.masks[surface["id"]].sum()
    for part, function, amount, mask in (
        (shadow, Overlap.MULTIPLICATION, 0.5, band),
        (highlight, Overlap.ADDITION, 50, disk),
    ):
        assert (part["overlap"], part["parent"]) == (function, surface["id"])
        assert part["c0"] == pytest.approx(amount, rel=0.02)
        assert compute_iou(result.masks[part["id"]], mask) > 0.97
        assert part["pixels"] == result.masks[part["id"]].sum()
        assert [part["y"], part["x"]] == pytest.approx(np.argwhere(mask).mean(axis=0), abs=1)


def test_layers_generate_the_image_in_no_more_bits():
    image = create_lit_surface(gain=0.5, offset=50)[0]
    result = segment_with_layers(image)
    assert np.nanmean(abs(result.reconstruction - create_lit_surface(0.5, 50, noise=0)[0])) < 0.2
    assert result.bits.total <= Segmenter().segment_intensity(image).bits.total


def test_without_the_setting_they_are_separate_parts():
    result = Segmenter().segment_intensity(create_lit_surface(gain=0.5, offset=50)[0])
    assert len(np.unique(result.labels[result.labels > 0])) >= 3
    assert not result.parts["overlap"].any()
    assert all(np.array_equal(mask, result.labels == part) for part, mask in result.masks.items())


@pytest.mark.parametrize("slope", [0.0, -0.4])
def test_an_object_with_its_own_shading_occludes(slope):
    image, _, disk = create_lit_surface()
    result = segment_with_layers(
        image + disk * (40 + slope * (np.arange(320) - 250) - create_lit_surface(noise=0)[0])
    )
    assert result.parts["overlap"].tolist() == [Overlap.OCCLUSION] * 2


@pytest.mark.parametrize("make_image", [create_four_surfaces, create_exact_breaks])
def test_unrelated_surfaces_are_unchanged(make_image):
    image = make_image()[0]
    assert np.array_equal(
        segment_with_layers(image).labels, Segmenter().segment_intensity(image).labels
    )


def test_a_shadow_within_a_shadow_is_a_layer_too():
    image, band, _ = create_lit_surface(gain=0.7, noise=0.002)
    inner = band & np.roll(band, 20, 1) & np.roll(band, -20, 1)
    result = segment_with_layers(image * np.where(inner, 0.4, 1))
    assert len(np.unique(result.labels[result.labels > 0])) == 1
    assert np.nanmean(abs(result.reconstruction - image * np.where(inner, 0.4, 1))) < 1
    assert max(compute_iou(mask, inner) for mask in result.masks.values()) > 0.95


def test_a_layer_keeps_its_id_and_the_other_outputs_stay_valid():
    segmenter, image = Segmenter(LAYERS), create_lit_surface(gain=0.5)[0]
    first, second = (segmenter.segment_intensity(image) for _ in range(2))
    assert first.parts[["id", "parent"]].tolist() == second.parts[["id", "parent"]].tolist()
    assert not len(second.relations)
    assert set(second.outlines["id"]) == set(second.labels.ravel()) - {0}
    with pytest.raises(KeyError):
        second.masks[999]


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_a_blank_image_has_no_layers(value):
    assert not segment_with_layers(np.full((40, 40), value)).parts["overlap"].any()
