"""Named worlds. The floor or table is the plane z = 0, and the camera looks along +y."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from . import solids
from .solids import Solid, ball, bowl, box, ellipsoid, mug, plane
from .world import World

FLOOR = plane((0, 0, 0), (0, 0, 1))


def _make_back_wall(y: float) -> Solid:
    return plane((0, y, 0), (0, -1, 0))


def blocks() -> World:
    """The thesis's blocks: three boxes, one of them on top of another."""
    objects = [
        box((-0.2, 0.05, 0), (0.3, 0.24, 0.16), 35),
        box((-0.2, 0.05, 0.16), (0.14, 0.12, 0.12), 55),
        box((0.22, 0, 0), (0.18, 0.18, 0.28), -35),
    ]
    return World([FLOOR, _make_back_wall(0.6)], objects, (0, -0.85, 0.7), (0, 0, 0.1))


def cylinder() -> World:
    """The thesis's cylinder, which splits the wall behind it into two regions."""
    pillar = solids.cylinder((0, 0, 0), 0.15, 1.5)
    return World([FLOOR, _make_back_wall(0.5)], [pillar], (0, -1.1, 0.6), (0, 0, 0.3))


def office() -> World:
    """The corner of a room, with a desk, a cabinet and a bin."""
    legs = [box((x, y, 0), (0.06, 0.06, 0.68)) for x in (-0.85, 0.35) for y in (0.35, 0.9)]
    desk = [box((-0.25, 0.63, 0.68), (1.4, 0.7, 0.05)), *legs]
    objects = [
        box((-0.4, 0.75, 0.73), (0.5, 0.08, 0.35), 10),
        box((0.15, 0.55, 0.73), (0.2, 0.28, 0.1), -20),
        box((0.9, 0.65, 0), (0.45, 0.55, 1.0)),
        mug((0.2, -0.05, 0), 0.14, 0.35, wall=0.01),
        ball((-0.5, -0.1, 0), 0.13),
    ]
    room = [FLOOR, _make_back_wall(1.0), plane((1.3, 0, 0), (-1, 0, 0))]
    return World([*room, *desk], objects, (-0.8, -1.7, 1.5), (0.1, 0.5, 0.5))


def figure(yaw: float = 0.0) -> World:
    """The thesis's jointed figure, ten ellipsoids in empty space, seen from `yaw` degrees."""
    objects = [
        ellipsoid((0, 0, 0.8), (0, 0, 1.52), 0.19),
        ellipsoid((0, 0, 1.48), (0, 0, 1.78), 0.115),
    ]
    for sign in (-1, 1):
        objects += [
            ellipsoid((sign * 0.1, 0, 1.4), (sign * 0.48, 0, 1.2), 0.065),
            ellipsoid((sign * 0.43, 0, 1.22), (sign * 0.72, -0.08, 1.25 + sign * 0.22), 0.055),
            ellipsoid((sign * 0.06, 0, 0.95), (sign * 0.27, -0.05, 0.42), 0.09),
            ellipsoid((sign * 0.25, -0.05, 0.5), (sign * 0.27, 0.03, 0), 0.07),
        ]
    return World([], objects, (0, -2.2, 1.0), (0, 0, 0.9)).orbited(yaw)


def tabletop() -> World:
    """Boxes, cans, a ball and a bowl on a table; one can stands on a box."""
    objects = [
        box((-0.25, 0.1, 0), (0.2, 0.14, 0.1), 30),
        solids.cylinder((-0.25, 0.1, 0.1), 0.035, 0.1),
        box((0.05, 0.17, 0), (0.16, 0.08, 0.22), -30),
        solids.cylinder((0.28, 0.05, 0), 0.045, 0.15),
        ball((-0.12, -0.15, 0), 0.06),
        bowl((0.13, -0.16, 0), 0.08),
    ]
    fixed = [
        plane((0, 0, -0.72), (0, 0, 1)),
        _make_back_wall(0.9),
        box((0, 0, -0.04), (1.1, 0.8, 0.04)),
    ]
    return World(fixed, objects, (0, -0.75, 0.6), (0, 0, 0.04))


def wall(distance: float = 2.0) -> World:
    """One wall that fills the view, slightly oblique to the camera."""
    return World([plane((0, distance, 0), (0.2, -1, 0.1))], [], (0, 0, 0), (0, 1, 0))


def floor(distance: float = 1.5) -> World:
    """An empty floor, seen at 40° from `distance` away."""
    pitch = math.radians(40)
    eye = (0, -distance * math.cos(pitch), distance * math.sin(pitch))
    return World([FLOOR], [], eye, (0, 0, 0))


def slab(thickness: float = 0.03, distance: float = 1.5) -> World:
    """A thin slab on the `floor` scene."""
    empty = floor(distance)
    return World(empty.fixed, [box((0, 0, 0), (0.4, 0.3, thickness), 20)], empty.eye, empty.target)


def staircase(steps: int = 4) -> World:
    """Steps 17 cm high and 28 cm deep, from the floor up to a wall."""
    rise, tread = 0.17, 0.28
    flight = [
        box((0, tread * (steps + step) / 2, rise * step), (1.2, tread * (steps - step), rise))
        for step in range(steps)
    ]
    return World(
        [FLOOR, _make_back_wall(tread * steps), *flight], [], (0, -1.0, 1.4), (0, 0.4, 0.3)
    )


def clutter(count: int = 1000, seed: int = 0) -> World:
    """`count` boxes on a jittered grid that fills the view; their size shrinks to fit."""
    rng = np.random.default_rng(seed)
    columns = max(math.ceil(math.sqrt(count * 4 / 3)), 1)
    spacing = 1.0 / columns
    objects = []
    for index in range(count):
        grid_position = np.array([index % columns, index // columns]) + rng.uniform(0.4, 0.6, 2)
        x, y = spacing * grid_position - (0.5, 0.36)
        objects.append(box((x, y, 0), spacing * rng.uniform(0.4, 0.65, 3), rng.uniform(0, 90)))
    return World([FLOOR], objects, (0, -0.35, 0.9), (0, 0, 0))


SCENES: dict[str, Callable[[], World]] = {
    scene.__name__: scene
    for scene in (tabletop, blocks, cylinder, office, figure, wall, floor, slab, staircase, clutter)
}
