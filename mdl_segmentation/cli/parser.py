"""The command line. A setting's flag follows from its declaration."""

from __future__ import annotations

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from ..config.node import NodeSettings
from ..config.schema import SETTINGS, Config
from .exit_status import ExitStatus

_EXAMPLES = {
    "": """\
  mdl-segment demo
  mdl-segment node --ros-args -r depth:=/camera/depth/image_raw
  mdl-segment image depth.png --intrinsics 525 525 319.5 239.5 -o parts
  mdl-segment bag recording -o parts --csv --video
  mdl-segment bag --help""",
    "image": """\
  mdl-segment image depth.png --intrinsics 525 525 319.5 239.5 -o parts
  mdl-segment image frames/*.png --calibration camera.yaml --depth-scale 0.0002 -o parts
  mdl-segment image table.pcd --table csv -o parts
  mdl-segment image photo.jpg --mode intensity -o parts""",
    "bag": """\
  mdl-segment bag recording -o parts
  mdl-segment bag recording.mcap -o parts --outputs markers cloud --csv --video
  mdl-segment bag old.bag --topic /camera/depth --intrinsics 525 525 319.5 239.5 -o parts
  mdl-segment bag recordings/* --settings robot.yaml -o results""",
    "compile": """\
  mdl-segment compile
  NUMBA_CACHE_DIR=/opt/kernels mdl-segment compile    # and set it for the node too""",
}
# The node's settings that a command has flags for. Files have no TF.
_IMAGE_NODE_SETTINGS = ("input", "up_frame", "marker_points")
_BAG_NODE_SETTINGS = (*_IMAGE_NODE_SETTINGS, "target_frame", "image_axes")

_MASK_FLAGS = {
    "--ignore-mask": "nonzero where pixels are to be ignored",
    "--instance-labels": "a detector's integer labels, of which each nonzero value is one object",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, *, examples: str, **options: Any) -> None:
        super().__init__(
            epilog=f"examples:\n{examples}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # or a new setting could make a script's flag ambiguous
            **options,
        )

    def error(self, message: str) -> NoReturn:
        self.exit(ExitStatus.USAGE, f"{self.prog}: {message} (see --help)\n")


def _add_setting_flags(parser: argparse.ArgumentParser, node_settings: tuple[str, ...]) -> None:
    group = parser.add_argument_group("settings", "A flag overrides the file.")
    group.add_argument("--settings", type=Path, metavar="YAML", help="the node's settings file")
    excluded = {item.name for item in fields(NodeSettings)}.difference(node_settings)
    for name, declaration in SETTINGS.items():
        if name in excluded:
            continue
        default = declaration.default
        options: dict[str, Any] = {"metavar": declaration.unit.upper() or "N", "type": float}
        if isinstance(default, bool):
            options = {"action": argparse.BooleanOptionalAction}
        elif isinstance(default, str):
            options = (
                {"choices": declaration.choices} if declaration.choices else {"metavar": "NAME"}
            )
        elif declaration.group_size:
            options |= {"nargs": "*", "action": "extend"}
        elif isinstance(default, tuple):
            options["nargs"] = len(default)
        effect = declaration.effect.replace("%", "%%")
        group.add_argument(f"--{name.replace('_', '-')}", help=effect, **options)


def _add_common_flags(parser: argparse.ArgumentParser, input_name: str, output_help: str) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar=input_name)
    parser.add_argument("-o", "--out", required=True, type=Path, help=output_help)
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results")
    parser.add_argument(
        "--calibration",
        type=Path,
        metavar="FILE",
        help="a calibration file of ROS, OpenCV, Open3D or RealSense",
    )


def _add_image_flags(parser: argparse.ArgumentParser) -> None:
    _add_common_flags(parser, "FILE", "the directory for labels, tables and overviews")
    parser.add_argument("--table", choices=("json", "csv"), default="json", help="default: json")
    parser.add_argument(
        "--stream", action="store_true", help="treat the files as one stream, so that ids persist"
    )
    parser.add_argument(
        "--no-overview", action="store_true", help="do not write the overview image"
    )
    parser.add_argument(
        "--objects", action="store_true", help="also write the object table and object labels"
    )
    for flag, effect in _MASK_FLAGS.items():
        text = f"{effect}: one image for all inputs, or one for each"
        parser.add_argument(flag, nargs="+", default=[], type=Path, metavar="FILE", help=text)
    _add_setting_flags(parser, _IMAGE_NODE_SETTINGS)


def _add_bag_flags(parser: argparse.ArgumentParser) -> None:
    _add_common_flags(parser, "BAG", "the bag to write; for several bags, their parent directory")
    add = parser.add_argument
    add("--topic", help="the topic of the frames, where a bag has several")
    add("--info-topic", metavar="TOPIC", help="the topic of their CameraInfo, where it is unclear")
    add(
        "--outputs",
        nargs="+",
        default=[],
        metavar="NAME",
        help="outputs to store beside labels and parts, such as markers or cloud; or all",
    )
    for flag, effect in _MASK_FLAGS.items():
        add(flag, metavar="SOURCE", help=f"{effect}: a topic, or one image file for all frames")
    add("--csv", action="store_true", help="also write parts.csv, with every frame's parts")
    add("--png", action="store_true", help="also write each frame's labels as a 16-bit PNG")
    add("--video", action="store_true", help="also write a video of depth beside parts")
    add("--humble", action="store_true", help="write sqlite3, which Humble plays, instead of MCAP")
    add("--jobs", type=int, metavar="N", help="bags to process in parallel; default: one a core")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers share these paths")
    _add_setting_flags(parser, _BAG_NODE_SETTINGS)


def build_parser() -> argparse.ArgumentParser:
    """The parser of `mdl-segment`."""
    parser = _Parser(
        prog="mdl-segment",
        description="Describe depth frames, images or silhouettes by their parts.",
        examples=_EXAMPLES[""],
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=text, examples=_EXAMPLES.get(name))

    add_command("demo", "Run the node on a rendered camera, and save an image of the result.")
    add_command("node", "Run the ROS 2 node.")
    _add_image_flags(
        add_command("image", "Segment PNG, TIFF, NPY or organized PCD files, or other images.")
    )
    _add_bag_flags(add_command("bag", "Segment every frame of ROS 2 or ROS 1 bags. Needs no ROS."))
    add_command("compile", "Compile the kernels now, so that the node's first start is quick.")
    return parser


def build_config(args: argparse.Namespace) -> Config:
    """The settings file, overridden by the flags."""
    from ..config.parameter_file import ParameterFile

    flags = {name: value for name in SETTINGS if (value := getattr(args, name, None)) is not None}
    if args.calibration and "intrinsics" in flags:
        raise ValueError("--calibration and --intrinsics both give the camera: omit one")
    if args.calibration:
        flags["intrinsics"] = SETTINGS["intrinsics"].default
    settings = ParameterFile(args.settings, SETTINGS).get_settings() if args.settings else {}
    config = Config(**{**settings, **flags})
    if (args.ignore_mask or args.instance_labels) and config.mode != "range":
        raise ValueError(f"{' and '.join(_MASK_FLAGS)} need the range mode, not {config.mode}")
    return config
