"""The Hopfield-Tank network against exhaustive search."""

import itertools

import numpy as np
import pytest

from mdl_segmentation.core.search.network import (
    NOT_CHOSEN,
    build_links,
    compute_thresholds,
    select_hypotheses,
)


def create_interval_problem(seed, count=12):
    """Hypotheses that each explain an interval, at a cost: savings and pair corrections."""
    random = np.random.default_rng(seed)
    starts, lengths = random.integers(0, 80, count), random.integers(5, 50, count)
    support = (starts[:, None] <= np.arange(100)) & (np.arange(100) < (starts + lengths)[:, None])
    saved = support * random.uniform(0.5, 1, (count, 1))
    corrections = -np.minimum(saved[:, None], saved[None]).sum(2)
    np.fill_diagonal(corrections, 0)
    return saved.sum(1) - random.uniform(2, 8, count), corrections


def run_network(savings, corrections, steps=8):
    first, second = np.nonzero(np.triu(corrections))
    links = build_links(
        len(savings), first.astype(np.int32), second.astype(np.int32), corrections[first, second]
    )
    return select_hypotheses(savings, links, compute_thresholds(savings, 0.4, steps))


def compute_total_savings(chosen, savings, corrections):
    return chosen @ savings + ((chosen @ corrections) * chosen).sum(-1) / 2


def test_the_network_comes_close_to_exhaustive_search_and_mostly_matches_it():
    subsets = np.array(list(itertools.product((0.0, 1.0), repeat=12)))
    ratios = []
    for seed in range(100):
        problem = create_interval_problem(seed)
        found = compute_total_savings(run_network(*problem) != NOT_CHOSEN, *problem)
        ratios.append(found / compute_total_savings(subsets, *problem).max())
    assert max(ratios) == pytest.approx(1)
    assert np.mean(ratios) > 0.98
    assert np.mean(np.array(ratios) > 1 - 1e-9) > 0.6


@pytest.mark.parametrize("seed", range(20))
def test_no_single_switch_improves_the_choice(seed):
    problem = create_interval_problem(seed, 40)
    chosen = run_network(*problem) != NOT_CHOSEN
    switched = chosen ^ np.eye(len(chosen), dtype=bool)
    assert (
        compute_total_savings(switched, *problem).max()
        <= compute_total_savings(chosen, *problem) + 1e-9
    )


def test_larger_savings_enter_at_earlier_levels_and_losses_never():
    levels = run_network(np.array([5.0, 1000.0, -1.0, 100.0]), np.zeros((4, 4)))
    assert levels[1] < levels[3] < levels[0]
    assert levels[2] == NOT_CHOSEN


def test_of_two_copies_of_one_hypothesis_one_is_chosen():
    levels = run_network(np.array([90.0, 90.0]), np.array([[0, -100.0], [-100.0, 0]]))
    assert (levels != NOT_CHOSEN).sum() == 1
