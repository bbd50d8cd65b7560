"""The cost of relations, objects and outlines, and the accuracy of solids and outlines."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import directed_hausdorff

from mdl_segmentation import Result, Segmenter, Solid
from mdl_segmentation.numeric.vectors import get_vector_columns
from mdl_segmentation.synthetic import STEREO, Sensor, World, render, scenes, solids

from .inputs import DIRECTORY_FORMAT, DepthFrame, read_frames, render_frame
from .timing import measure_milliseconds, print_table

# In the order of reading. The first stage that is read also pays for indexing the labels.
STAGES: dict[str, Callable[[Result], object]] = {
    "depth": lambda result: result.depth,
    "relations": lambda result: result.relations,
    "objects": lambda result: (result.objects, result.object_table),
    "outlines": lambda result: result.outlines,
}
SOLIDS = {
    Solid.BOX: solids.box((-0.3, 0.05, 0), (0.16, 0.11, 0.09), 30),
    Solid.CYLINDER: solids.cylinder((0, 0.2, 0), 0.045, 0.13),
    Solid.SPHERE: solids.ball((0, -0.17, 0), 0.055),
    Solid.CONE: solids.cone((0.3, 0, 0), 0.07, 0.03, 0.14),
}


def time_stages(frame: DepthFrame, repeat_count: int = 15) -> np.ndarray:
    """Median milliseconds for the segmentation of a first frame, and then for each stage."""
    segmenter, results, times = Segmenter(), [], []

    def segment() -> None:
        results[:] = [segmenter.segment(*frame)]

    for _ in range(repeat_count + 1):
        segmenter.reset()
        times.append([measure_milliseconds(segment)])
        times[-1] += [measure_milliseconds(partial(stage, *results)) for stage in STAGES.values()]
    return np.median(times[1:], axis=0)


def measure_outline_error(yaw: float) -> float:
    """The Hausdorff distance in meters between a lid's outline and its true edge, from 1 m."""
    carton = solids.box((0.1, 0, 0), (0.4, 0.3, 0.1), yaw)
    frame = render(World([scenes.FLOOR], [carton], (0, -0.7, 0.8), (0, 0, 0.08)))
    result = Segmenter().segment(frame.depth, frame.camera)
    lid_id = np.bincount(result.labels[frame.labels == len(frame.surfaces) - 1]).argmax()
    outline = frame.to_world(get_vector_columns(result.outlines[result.outlines["id"] == lid_id]))
    corners = np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)]) * carton.size / 2
    actual, expected = (
        np.linspace(ring, np.roll(ring, 1, axis=0), 400).reshape(-1, 3)
        for ring in ((outline - carton.center) @ carton.axes, corners)
    )
    return max(directed_hausdorff(actual, expected)[0], directed_hausdorff(expected, actual)[0])


def measure_orbit(sensor: Sensor, frame_count: int = 60) -> list[tuple[object, ...]]:
    """For each of SOLIDS over a full orbit: its ids, right solids, and errors of its worst side."""
    world = World([scenes.FLOOR], list(SOLIDS.values()), (0, -0.65, 0.65), (0, 0, 0.04))
    segmenter, steps = Segmenter(), []
    for index in range(frame_count):
        frame = render(world.orbited(360 * index / frame_count), sensor=sensor, seed=index)
        result = segmenter.segment(frame.depth, frame.camera, camera_pose=frame.world.pose)
        steps.append((frame.objects, result.objects, result.object_table))
    table: list[tuple[object, ...]] = []
    for label, (expected, solid) in enumerate(SOLIDS.items(), 1):
        rows = np.concatenate(
            [
                objects[objects["id"] == np.bincount(image[truth == label]).argmax()]
                for truth, image, objects in steps
            ]
        )
        sides = np.sort(rows[["length", "width", "height"]].tolist())
        errors = 100 * np.abs(sides / np.sort(solid.size) - 1).max(axis=1)
        right_percent = 100 * (rows["solid"] == expected).sum() / frame_count
        id_count = len(set(rows["id"]))
        table.append(
            (expected.name.lower(), id_count, right_percent, np.median(errors), errors.max())
        )
    return table


def main(argv: list[str] | None = None) -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--frames", type=Path, metavar="DIR", help=f"also time these: {DIRECTORY_FORMAT}"
    )
    directory = parser.parse_args(argv).frames
    frames = {name: render_frame(name) for name in ("tabletop", "blocks", "office", "staircase")}
    frames["office, 1920x1080"] = render_frame("office", (1080, 1920))
    for count in (100, 1000):
        clutter = render(scenes.clutter(count))
        frames[f"{count} boxes"] = DepthFrame(clutter.depth, clutter.camera)
    times = {name: time_stages(frame) for name, frame in frames.items()}
    if directory:
        all_times = [time_stages(frame, 5) for frame in read_frames(directory)]
        times[f"{directory.name}, mean"] = np.mean(all_times, axis=0)
    print_table(
        "Milliseconds, at 640x480 unless stated",
        ("scene", "segmentation", *STAGES, "all stages"),
        [(name, *row, row[1:].sum()) for name, row in times.items()],
    )
    print_table(
        "Solids over an orbit of the stereo sensor at 0.9 m",
        ("solid", "ids", "right solid %", "worst side: median error %", "maximum error %"),
        measure_orbit(STEREO),
    )
    print_table(
        "Error of a lid's outline at 1 m",
        ("yaw, degrees", "maximum mm"),
        [(yaw, 1e3 * measure_outline_error(yaw)) for yaw in (0, 20, 45)],
    )


if __name__ == "__main__":
    main()
