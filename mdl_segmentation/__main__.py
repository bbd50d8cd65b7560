"""`mdl-segment`. A command's modules are imported when it runs, so that `--help` is fast."""

from __future__ import annotations

import os
import sys
from importlib import import_module

from .cli.exit_status import ExitStatus
from .cli.parser import build_parser
from .io.console import format_error, print_progress
from .requirements import get_install_hint

# These parse their own arguments.
_ROS_COMMANDS = {"demo": ".ros.tools.demo", "node": ".ros.main"}


def _run_command(argv: list[str]) -> int:
    if argv and argv[0] in _ROS_COMMANDS:
        return import_module(_ROS_COMMANDS[argv[0]], __package__).main(argv[1:]) or 0
    args = build_parser().parse_args(argv)
    # The commands have their own threads and processes, with which the libraries' would compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import_module("cv2").setNumThreads(1)
    try:
        import_module("numba")
    except Exception as error:  # beside an incompatible package, Numba raises other types too
        raise ImportError(format_error(error), name="numba") from error
    from .numeric.compile_progress import report_compile_progress

    with report_compile_progress(print_progress):
        return import_module(f".cli.{args.command}", __package__).run_command(args)


def main(argv: list[str] | None = None) -> int:
    """Run a command and return its exit status. A failure is one line on standard error."""
    status = ExitStatus.FAILED
    try:
        return int(_run_command(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt:
        message, status = "interrupted", ExitStatus.INTERRUPTED
    except ImportError as error:
        name = (error.name or "").partition(".")[0]
        message = f"{name} cannot be imported ({format_error(error)}); {get_install_hint(name)}"
    except (ValueError, OSError) as error:
        message = format_error(error)
    print(f"mdl-segment: {message}", file=sys.stderr)
    return int(status)


if __name__ == "__main__":
    sys.exit(main())
