"""docs/formats.md agrees with the tables."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mdl_segmentation import Kind, Segmenter
from mdl_segmentation.core.parts import PART
from mdl_segmentation.io.files.tables import FORMAT_VERSION
from mdl_segmentation.scene.tables import OBJECT, OUTLINE, RELATION
from mdl_segmentation.synthetic import render

PAGE = (Path(__file__).parents[3] / "docs/formats.md").read_text("utf-8")


def parse_documented_columns(title):
    section = PAGE.partition(f"\n## {title}\n")[2].partition("\n#")[0]
    for cell, meaning in re.findall(r"^\| (`.*?`) \| (.*)", section, re.M):
        names = re.findall(r"`(\w+)`", cell)
        if " to " in cell:
            names = [f"{names[0][:-1]}{index}" for index in range(int(names[1][-1]) + 1)]
        type_match = re.match(r"(uint\d+)\.", meaning)
        yield from ((name, np.dtype(type_match[1] if type_match else "f4")) for name in names)


@pytest.mark.parametrize(
    ("title", "dtype"),
    [("Parts", PART), ("Relations", RELATION), ("Objects", OBJECT), ("Outlines", OUTLINE)],
)
def test_each_column_is_defined_with_its_type(title, dtype):
    assert list(parse_documented_columns(title)) == [(name, dtype[name]) for name in dtype.names]


def test_the_version_is_the_current_one():
    assert f"format version **{FORMAT_VERSION}**" in PAGE


@pytest.mark.parametrize("mode", ["range", "intensity"])
def test_the_formulas_give_the_reconstruction(mode):
    polynomial, quadric = re.findall(r"`w = (.*?)`", PAGE)
    frame = render("tabletop", shape=(240, 320))
    rows, columns = np.indices(frame.depth.shape)
    if mode == "range":
        camera = frame.camera
        result = Segmenter().segment(frame.depth, camera)
        x, y = (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
        expected = 1 / result.reconstruction
        assert {Kind.PLANE, Kind.CYLINDER, Kind.SPHERE} <= {*result.parts["kind"]}
    else:
        result = Segmenter().segment_intensity(frame.intensity)
        x, y, expected = columns, rows, result.reconstruction
    for part in result.parts:
        inside = result.labels == part["id"]
        values = {name: float(part[name]) for name in PART.names}
        values |= {"x": x[inside], "y": y[inside], "sqrt": np.sqrt, "max": np.maximum}
        formula = polynomial if part["kind"] in (Kind.PLANE, Kind.PATCH) else quadric
        assert_allclose(eval(formula, values), expected[inside], rtol=1e-3, atol=1e-3)
