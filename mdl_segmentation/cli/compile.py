"""`mdl-segment compile`."""

from __future__ import annotations

import time
from argparse import Namespace

from ..config.schema import SETTINGS, Config
from ..io.files.lzf import compile_lzf
from ..io.pipeline import Pipeline
from .exit_status import ExitStatus


def run_command(_: Namespace) -> ExitStatus:
    """Compile every kernel of the node and the commands into the cache."""
    compile_lzf()
    for mode in SETTINGS["mode"].choices:
        start_time = time.monotonic()
        Pipeline(Config(mode=mode)).compile()
        print(f"The {mode} mode is ready after {time.monotonic() - start_time:.1f} s.", flush=True)
    return ExitStatus.DONE
