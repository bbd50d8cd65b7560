import dataclasses
from pathlib import Path

import numpy as np
import pytest

from mdl_segmentation import Config
from mdl_segmentation.config.reference_page import format_page
from mdl_segmentation.config.schema import SETTINGS

ROOT = Path(__file__).parents[2]


def test_the_reference_page_is_current():
    hint = "run: python -m mdl_segmentation.config.reference_page > docs/settings.md"
    assert (ROOT / "docs/settings.md").read_text("utf-8") == format_page(), hint


def test_the_reference_page_has_one_row_for_each_setting():
    assert all(format_page().count(f"\n| `{name}` |") == 1 for name in SETTINGS)


def test_the_shipped_settings_file_holds_the_defaults():
    assert Config.from_yaml(ROOT / "config/settings.yaml") == Config()


def test_a_number_of_any_type_is_converted_to_the_declared_type():
    config = Config(max_range=3, decimation=2.0, detail=np.float32(2), crop=np.arange(4))
    values = (config.max_range, config.decimation, config.detail, config.crop)
    assert repr(values) == "(3.0, 2, 2.0, (0, 1, 2, 3))"


def test_a_config_is_immutable():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Config().decimation = 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mode": "depth"}, "mode must be one of range, intensity, silhouette, not 'depth'"),
        ({"up_frame": 3}, "up_frame must be a string"),
        ({"resized": 1}, "resized must be true or false"),
        ({"max_range": "4"}, "max_range must be a finite number, not the string '4'"),
        ({"max_range": True}, "max_range must be a finite number"),
        ({"max_range": np.nan}, "max_range must be a finite number"),
        ({"max_range": 10**400}, "max_range must be a finite number"),
        ({"decimation": 1.5}, "decimation must be an integer"),
        ({"decimation": 0}, "decimation must be from 1 to 16, not 0"),
        ({"crop": 4}, "crop must be a list of 4 numbers"),
        ({"crop": "1234"}, "crop must be a list of 4 numbers"),
        ({"crop": {1: 0, 2: 0, 3: 0, 4: 0}}, "crop must be a list of 4 numbers"),
        ({"crop": (0, 0, 0, -1)}, "crop must be from 0 to"),
        ({"min_range": 2, "max_range": 1}, r"min_range \(2\) must be below max_range \(1\)"),
        ({"intrinsics": (0, 500, 320, 240)}, "fx and fy above 0"),
    ],
)
def test_an_invalid_value_is_rejected_by_name(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Config(**settings)
