"""Export a model's image towers to ONNX, and on a GPU with TensorRT, build and cache engines."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sesame_ros.cli.flags import add_model_flags, model_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("sam_encoder.onnx"), metavar="F.onnx",
        help="for SAM's encoder; a cascade's other towers go beside it, as F.NAME.onnx",
    )  # fmt: skip
    parser.add_argument("--float32", action="store_true", help="no float16 in the graph")
    add_model_flags(parser)


def run(args: Namespace) -> None:
    from sesame_ros.engines.exporting import export_towers

    for line in export_towers(model_options(args), args.out, half=not args.float32):
        print(line, flush=True)
