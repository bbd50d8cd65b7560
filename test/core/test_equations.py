"""The kernels against the equations, written in NumPy over pixels."""

from collections import Counter
from types import SimpleNamespace

import numba
import numpy as np
import pytest

from mdl_segmentation import Camera, Config, Segmenter
from mdl_segmentation.core.models.dispatch import PARAMETER_COUNTS
from mdl_segmentation.core.statistics.cells import allocate_cells
from mdl_segmentation.core.statistics.label_map import LABELED_TILE
from mdl_segmentation.core.statistics.noise import NoiseCurve
from mdl_segmentation.core.statistics.noise_estimation import estimate_noise
from mdl_segmentation.core.statistics.pyramid import allocate_pyramid, read_frame
from mdl_segmentation.core.statistics.quadtree import find_coarse_cells
from mdl_segmentation.core.statistics.tiles import (
    InputScaling,
    allocate_tiles,
    attach_image,
    set_rays,
)
from mdl_segmentation.numeric.least_squares import solve_moments
from mdl_segmentation.synthetic import render

SHAPE, CAMERA, SIGMA = (96, 128), Camera(110, 120, 60, 50), 0.002
ROWS, COLUMNS = np.indices(SHAPE)
X, Y = (COLUMNS - CAMERA.cx) / CAMERA.fx, (ROWS - CAMERA.cy) / CAMERA.fy
TERMS = np.stack([np.ones(SHAPE), X, Y, X * X, X * Y, Y * Y], axis=-1)


@numba.njit
def solve_in_kernel(moments, rank, solution):
    return solve_moments(moments, rank, 0.0, solution)


@pytest.fixture(scope="module", params=range(3))
def frame(request):
    """A noisy quadratic in inverse depth, with holes, and its pyramid and cells."""
    random = np.random.default_rng(request.param)
    bend = random.uniform(-0.025, 0.025, 3)  # small, since a cell is modeled as planar
    w = TERMS @ [1, *random.uniform(-0.1, 0.1, 2), *bend] + random.normal(0, SIGMA, SHAPE)
    depth = np.where(random.random(SHAPE) < 0.1 * request.param, np.nan, 1 / w).astype(np.float32)
    scaling = InputScaling(0.1, 10.0, 1.0, 0.0, True)
    tiles = attach_image(allocate_tiles(SHAPE), depth, scaling)
    pyramid, buffers = allocate_pyramid(tiles), allocate_cells(tiles)
    set_rays(tiles, CAMERA)
    read_frame(tiles, pyramid, (0, len(tiles.rays)))
    noise = estimate_noise(tiles, pyramid, scaling, NoiseCurve(1.5 * SIGMA, 0.0, 0.0))
    cells = find_coarse_cells(tiles, pyramid, noise, np.empty((0, 0), LABELED_TILE), buffers)
    return SimpleNamespace(w=1 / depth.astype(float), pyramid=pyramid, cells=cells)


def get_block_mask(frame, top, left, size):
    inside = (ROWS // size == top // size) & (COLUMNS // size == left // size)
    return inside & np.isfinite(frame.w)


def test_a_block_holds_the_sums_over_its_valid_pixels(frame):
    for blocks, size in zip(frame.pyramid, (8, 16, 32)):
        for (row, column), block in np.ndenumerate(blocks):
            mask = get_block_mask(frame, size * row, size * column, size)
            factors = {"n": 1.0 * mask[mask], "u": COLUMNS[mask], "v": ROWS[mask]}
            factors["w"] = frame.w[mask]
            for name in block.dtype.names:
                expected = np.prod([factors[letter] for letter in name], axis=0).sum()
                assert block[name] == pytest.approx(expected, rel=1e-5), name


def test_a_cell_is_the_least_squares_plane_of_its_pixels(frame):
    assert frame.cells.table["pixel_count"].sum() > 0.98 * np.isfinite(frame.w).sum()
    for cell in frame.cells.table:
        mask = get_block_mask(frame, 4 * cell["row"], 4 * cell["column"], 4 * cell["size"])
        plane, (residual_sum,) = np.linalg.lstsq(TERMS[mask, :3], frame.w[mask], rcond=None)[:2]
        assert cell["pixel_count"] == mask.sum()
        assert [cell["x"], cell["y"]] == pytest.approx([X[mask].mean(), Y[mask].mean()], abs=1e-6)
        assert [cell["slope_x"], cell["slope_y"]] == pytest.approx(plane[1:], abs=1e-3)
        assert cell["mse"] == pytest.approx(residual_sum / mask.sum(), rel=0.01)


def test_the_edges_are_the_pairs_of_cells_that_touch(frame):
    grid = frame.cells.grid
    pairs = [*zip(grid[1:].flat, grid[:-1].flat), *zip(grid[:, 1:].flat, grid[:, :-1].flat)]
    expected = Counter(tuple(sorted(pair)) for pair in pairs if -1 < min(pair) < max(pair))
    edges = [(tuple(sorted(pair)), length) for *pair, length in frame.cells.edges.tolist()]
    assert sorted(edges) == sorted(expected.items())


@pytest.mark.parametrize("rank", [3, 6])
def test_a_fit_to_summed_moments_is_the_fit_to_the_pixels(frame, rank):
    precision = np.append(frame.cells.table["precision"], 0)[frame.cells.grid[:-1, :-1]]
    weights = np.sqrt(np.kron(precision, np.ones((4, 4))))
    mask = np.isfinite(frame.w) & (weights > 0)
    terms, values = (weights[..., None] * TERMS)[mask, :rank], (weights * frame.w)[mask]
    expected, (residual_sum,) = np.linalg.lstsq(terms, values, rcond=None)[:2]

    moments, solution = frame.cells.moments[: len(frame.cells.table)].sum(axis=0), np.zeros(6)
    assert solve_in_kernel(moments, rank, solution) == pytest.approx(residual_sum, rel=0.03)
    assert solution[:rank] == pytest.approx(expected, abs=5e-4)


def test_the_description_length_is_that_of_equation_3_2():
    frame, config = render("blocks"), Config(k_p=5, k_r=0.8, k_x=6, k_l=0.5)
    result = Segmenter(config).segment(frame.depth, frame.camera)
    labels, z, area = (
        result.labels,
        frame.depth[frame.depth > 0] / 1000,
        result.noise.costs.sample_area,
    )
    errors = (z - result.reconstruction[frame.depth > 0]) / result.noise.sigma(z)
    residuals = np.where(config.k_r * errors**2 < config.k_p, config.k_r * errors**2, config.k_p)
    links = (labels[1:] != labels[:-1]).sum() + (labels[:, 1:] != labels[:, :-1]).sum()

    assert result.bits.raw == pytest.approx(config.k_p * len(z) / area)
    assert result.bits.residuals == pytest.approx(residuals.sum() / area, rel=1e-3)
    assert result.bits.models == config.k_x * sum(
        PARAMETER_COUNTS[kind] for kind in result.parts["kind"]
    )
    assert result.bits.borders == pytest.approx(config.k_l * links / np.sqrt(area))
