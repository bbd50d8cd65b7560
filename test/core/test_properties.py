"""Invariants of every result, on seeded random frames."""

import cv2
import numpy as np
import pytest

from mdl_segmentation import Camera, Config, Segmenter
from mdl_segmentation.synthetic import default_camera

SEEDS = pytest.mark.parametrize("seed", range(30))


def create_random_frame(seed):
    """Overlapping curved tiles of any size, with noise, holes and invalid values."""
    random = np.random.default_rng(seed)
    rows, columns = random.integers(1, 260, 2)
    v, u = np.mgrid[:rows, :columns] / 260
    depth = np.full(v.shape, random.uniform(1, 6))
    for _ in range(random.integers(12)):
        top, left, height, width = random.integers(0, 150, 4)
        tile = np.s_[top : top + height, left : left + width]
        c = random.normal(0, 0.3, 4)
        depth[tile] = (random.uniform(0.5, 4) + c[0] * u + c[1] * v + c[2] * u * u + c[3] * u * v)[
            tile
        ]
    depth += random.choice([0, 0.001, 0.02]) * random.normal(size=depth.shape)
    is_corrupted = random.random(depth.shape) < random.choice([0, 0.01, 0.4])
    depth[is_corrupted] = random.choice(
        [0, -1, np.nan, np.inf, -np.inf, 1e38, 1e-38], is_corrupted.sum()
    )
    return depth.astype(np.float32), Camera(*random.uniform(100, 600, 2), columns / 2, rows / 2)


def generate_results(seed):
    depth, camera = create_random_frame(seed)
    segmenter = Segmenter()
    yield segmenter.segment(depth, camera)
    yield segmenter.segment(np.roll(depth, 1, axis=0), camera)
    yield segmenter.segment_intensity(np.where(np.abs(depth) < 10, depth, np.nan))


@SEEDS
def test_labels_and_the_part_table_agree(seed):
    for result in generate_results(seed):
        ids, counts = np.unique(result.labels[result.labels > 0], return_counts=True)
        parts = np.sort(result.parts, order="id")
        assert parts["id"].tolist() == ids.tolist()
        assert parts["pixels"].tolist() == counts.tolist()
        for name in ("x", "y", "z", "rms", "area", "bits_saved", "box_length", "box_qw", "c0"):
            assert np.isfinite(parts[name]).all()
        assert (parts["bits_saved"] > 0).all()
        assert np.array_equal(np.isfinite(result.reconstruction), result.labels > 0)


@SEEDS
def test_invalid_pixels_have_no_label_and_dense_frames_have_no_small_components(seed):
    result = next(generate_results(seed))
    assert not result.labels[np.isnan(result.depth)].any()
    is_dense = np.isfinite(result.depth).mean() > 0.9  # else the gaps split each part
    for label in result.parts["id"] if is_dense else ():
        mask = (result.labels == label).astype(np.uint8)
        areas = cv2.connectedComponentsWithStats(mask, connectivity=4)[2][1:, cv2.CC_STAT_AREA]
        assert areas.min() >= 16


@SEEDS
def test_normals_are_unit_vectors_towards_the_camera(seed):
    parts = next(generate_results(seed)).parts
    normals = np.stack([parts[f"normal_{axis}"] for axis in "xyz"])
    assert np.linalg.norm(normals, axis=0) == pytest.approx(1, abs=1e-4)
    assert ((normals * np.stack([parts[axis] for axis in "xyz"])).sum(0) < 0).all()


@pytest.mark.parametrize("seed", range(8))
def test_the_same_frames_give_the_same_results_on_any_number_of_threads(seed):
    depth, camera = create_random_frame(seed)
    depth, camera = cv2.resize(depth, (2100, 1500), interpolation=0), default_camera((1500, 2100))
    one, three = Segmenter(), Segmenter(Config(threads=3))
    for image in (depth, depth * 1.002):
        a, b = one.segment(image, camera), three.segment(image, camera)
        assert np.array_equal(a.labels, b.labels)
        assert a.parts.tobytes() == b.parts.tobytes()
