"""Invariants of the outputs on frames of random shape, content, pose and settings."""

import numpy as np
import pytest

from mdl_segmentation import Camera, Config, Segmenter


def generate_frame(rng, shape, camera, up):
    """Return level planes at random heights in random rectangles, with outliers and gaps."""
    descent = np.maximum(camera.rays(shape) @ -up, 0.02)
    heights = np.full(shape, 0.6)
    for _ in range(rng.integers(12)):
        rows, columns = (slice(*np.sort(rng.integers(size + 1, size=2))) for size in shape)
        heights[rows, columns] = rng.choice([0.3, 0.58, 0.65, 1.5, np.nan])
    depth = heights / descent * (1 + rng.choice([0, 0.003, 0.05]) * rng.normal(size=shape))
    is_outlier = rng.random(shape) < rng.choice([0, 0.01, 0.6])
    depth[is_outlier] = rng.choice([0, 0.011, 900, np.inf], is_outlier.sum())
    return depth


@pytest.mark.parametrize("seed", range(40))
def test_outputs_are_consistent(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, rng.choice([12, 150, 500]), size=2))
    focal = max(shape) * rng.choice([0.2, 1, 20])
    camera, up = Camera(focal, focal, shape[1] / 2, shape[0] / 2), rng.normal(size=3) - (0, 0, 1)
    up /= np.linalg.norm(up)
    config = Config(
        depth_scale=1,
        camera_height=rng.choice([0, 0.6]),
        max_step_height=rng.choice([0.001, 0.02, 0.4]),
        voxel_size=rng.choice([0, 1e-6, 0.05, 10]),
    )
    segmenter, ignore_mask = Segmenter(config), rng.random(shape) < rng.choice([0, 0.1])
    for _ in range(3):
        depth = generate_frame(rng, shape, camera, up)
        result = segmenter.segment(depth, camera, up=up, ignore_mask=ignore_mask)
        navigation = result.navigation
        assert not (result.ground & result.obstacles).any()
        assert not (result.drop_edges & ~result.obstacles).any()
        assert not (result.ground | result.obstacles)[np.isnan(result.depth)].any()
        assert bool(len(navigation.obstacle_points)) == result.obstacles.any()
        assert len(navigation.scan_points) == np.isfinite(navigation.scan.ranges).sum()
        for name in ("ground_points", "obstacle_points", "clearing_points"):
            assert np.isfinite(getattr(navigation, name)).all()
        assert navigation.blind_range > 0
