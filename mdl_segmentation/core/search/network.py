"""The Hopfield-Tank network that picks the subset of hypotheses which saves the most bits.

Thesis (4.1) to (4.3) and Pentland (2.2) are one problem: maximize I·x + x·T·x / 2 over bit vectors
x, where I holds each hypothesis's savings and T the corrections for pairs that overlap. A unit is
the neuron of one hypothesis.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...numeric.jit import kernel

NOT_CHOSEN = -1
_ANALOG_SWEEP_COUNT = 4
_MAX_SWEEPS = 50


class Links(NamedTuple):
    """The symmetric matrix T by rows: unit m has the links `start[m]` to `start[m + 1]`."""

    start: np.ndarray  # int32, one more than there are units
    other: np.ndarray  # int32
    weight: np.ndarray  # float64 bits; negative where two units explain the same pixels


class Schedule(NamedTuple):
    """The continuation in K."""

    steps: int
    decay: float


class _State(NamedTuple):
    output: np.ndarray  # f(u), from 0 to 1
    net_input: np.ndarray  # I + T·f(u): what a unit would add to the savings


@kernel
def build_links(count: int, first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> Links:
    """Links among `count` units from a list that names each overlapping pair once."""
    start = np.zeros(count + 1, np.int32)
    for pair in range(len(weight)):
        start[first[pair] + 1] += 1
        start[second[pair] + 1] += 1
    for unit in range(count):
        start[unit + 1] += start[unit]
    links = Links(start, np.empty(start[count], np.int32), np.empty(start[count], np.float64))
    ends = start.copy()
    for pair in range(len(weight)):
        for unit, other in ((first[pair], second[pair]), (second[pair], first[pair])):
            links.other[ends[unit]] = other
            links.weight[ends[unit]] = weight[pair]
            ends[unit] += 1
    return links


@kernel
def compute_thresholds(savings: np.ndarray, decay: float, steps: int) -> np.ndarray:
    """K for each of `steps` levels: from the best savings down by `decay` a level, and 0 last."""
    thresholds = np.zeros(steps)
    threshold = 0.0
    for saving in savings:
        threshold = max(threshold, saving)
    for level in range(steps - 1):
        threshold *= decay
        thresholds[level] = threshold
    return thresholds


@kernel
def select_hypotheses(savings: np.ndarray, links: Links, thresholds: np.ndarray) -> np.ndarray:
    """Run the network once for each K in `thresholds`, each time from the last solution.

    Returns, for each unit, the index of the K at which it entered, or NOT_CHOSEN.
    """
    state = _State(np.zeros(len(savings)), savings.astype(np.float64))
    levels = np.full(len(savings), NOT_CHOSEN, np.int32)
    for level, threshold in enumerate(thresholds):
        _integrate(savings, links, state, threshold)
        _binarize(savings, links, state, threshold)
        for unit in range(len(savings)):
            if state.output[unit] == 0:
                levels[unit] = NOT_CHOSEN
            elif levels[unit] == NOT_CHOSEN:
                levels[unit] = level
    return levels


@kernel
def _set_output(links: Links, state: _State, unit: int, output: float) -> None:
    change = output - state.output[unit]
    if change != 0:
        state.output[unit] = output
        for link in range(links.start[unit], links.start[unit + 1]):
            state.net_input[links.other[link]] += change * links.weight[link]


@kernel
def _integrate(savings: np.ndarray, links: Links, state: _State, threshold: float) -> None:
    """Euler steps of C du/dt = T·f(u) + I - K, with f a ramp and C in proportion to I."""
    for _ in range(_ANALOG_SWEEP_COUNT):
        for unit in range(len(savings)):
            if savings[unit] > threshold:
                step = 0.5 * (state.net_input[unit] - threshold) / savings[unit]
                _set_output(links, state, unit, min(max(state.output[unit] + step, 0.0), 1.0))


@kernel
def _binarize(savings: np.ndarray, links: Links, state: _State, threshold: float) -> None:
    """The limit of high gain: units switch fully on or off until no switch or exchange gains."""
    for _ in range(_MAX_SWEEPS):
        changed = False
        for unit in range(len(savings)):
            output = 1.0 if state.net_input[unit] > threshold else 0.0
            changed |= output != state.output[unit]
            _set_output(links, state, unit, output)
        if not changed:
            for unit in range(len(savings)):
                if state.output[unit] == 0 and savings[unit] > threshold:
                    changed |= _try_exchange(links, state, unit, threshold)
        if not changed:
            return


@kernel
def _try_exchange(links: Links, state: _State, unit: int, threshold: float) -> bool:
    """Switch `unit` on and the competitors that it makes redundant off, if that saves bits."""
    gain = state.net_input[unit] - threshold
    row = range(links.start[unit], links.start[unit + 1])
    for link in row:
        competitor = links.other[link]
        if state.output[competitor] == 1:
            gain += max(threshold - state.net_input[competitor] - links.weight[link], 0.0)
    if gain <= 1e-6:  # a bound: competitors that overlap each other give less
        return False
    gain = state.net_input[unit] - threshold
    _set_output(links, state, unit, 1.0)
    deselected = []
    for link in row:
        competitor = links.other[link]
        if state.output[competitor] == 1 and state.net_input[competitor] < threshold:
            gain += threshold - state.net_input[competitor]
            _set_output(links, state, competitor, 0.0)
            deselected.append(competitor)
    if gain <= 1e-6:
        _set_output(links, state, unit, 0.0)
        for competitor in deselected:
            _set_output(links, state, competitor, 1.0)
    return gain > 1e-6
