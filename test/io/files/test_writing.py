from pathlib import Path

import pytest

from mdl_segmentation.io.files.writing import assign_result_names


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ("x/a.png y/b.png", "a b"),
        ("x/a.png y/A.png y/b.png", "x/a.png y/A.png b"),
        ("a.png a.tif a.png.npy", "a.png a.tif a.png.npy"),
    ],
)
def test_every_input_gets_a_unique_name(inputs, expected):
    names = assign_result_names([Path(name) for name in inputs.split()])
    assert list(map(str, names.values())) == expected.split()
