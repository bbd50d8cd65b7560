"""The work on one bag, as it is sent to a worker, and its outcome."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..config.schema import Config
from ..io.files.calibration import CameraInfo
from ..io.outputs import BASIC_OUTPUTS, OUTPUTS

ALL_OUTPUTS = "all"


@dataclass(frozen=True)
class JobOptions:
    """Everything besides the bag that determines the result.

    Attributes:
        outputs: Names in OUTPUTS, or just ALL_OUTPUTS.
        masks: By name in MASK_INPUTS, a topic, or a (rows, columns) array for every frame.
    """

    settings: Config
    outputs: tuple[str, ...] = BASIC_OUTPUTS
    topic: str | None = None
    info_topic: str | None = None
    calibration: tuple[CameraInfo, ...] = ()
    masks: dict[str, str | np.ndarray] = field(default_factory=dict)
    csv: bool = False
    png: bool = False
    video: bool = False
    humble: bool = False

    def list_outputs(self) -> list[str]:
        """The outputs to store. ALL_OUTPUTS stands for those that the settings allow."""
        if ALL_OUTPUTS not in self.outputs:
            return list(self.outputs)
        return [name for name in OUTPUTS if not find_missing_flags(name, self.settings)]


def find_missing_flags(output_name: str, config: Config) -> str:
    """What must be set for an output to exist; empty if `config` has it."""
    output, is_range = OUTPUTS[output_name], config.mode == "range"
    if output.needs_up_frame and not (is_range and config.up_frame):
        return "the range mode and --up-frame"
    if output.needs_up and not (is_range and (config.up_frame or any(config.up))):
        return "the range mode, and --up-frame or --up"
    return ""


@dataclass(frozen=True)
class Job:
    """With `resume`, this job's own earlier result is skipped if finished, and redone if not."""

    bag_path: Path
    output_directory: Path
    options: JobOptions
    overwrite: bool = False
    resume: bool = False


class JobStatus(IntEnum):
    """How a job ended. The values are those of `status` in summary.json."""

    DONE = 0
    FAILED = 1  # there is no result
    PARTIAL = 3  # some frames have no result
    INTERRUPTED = 130


class Outcome(NamedTuple):
    """The status of a job, and a line that says what was and was not done."""

    status: JobStatus
    message: str
