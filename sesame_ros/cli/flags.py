"""Flags that several commands share."""

from __future__ import annotations

import argparse
from dataclasses import fields
from pathlib import Path

from sesame_ros.options import Options

DATASET_HELP = "a folder with a queries.jsonl, a COCO, YOLO, VOC or LabelMe export, or refer_seg/"


def positive(text: str) -> int:
    if not text.strip().isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    for option in fields(Options):
        flag, about = f"--{option.name.replace('_', '-')}", option.metadata["description"]
        if option.default is False:
            group.add_argument(flag, action="store_true", help=about)
        else:
            metavar = "|".join(option.metadata["choices"]) or None
            kind = type(option.default)
            group.add_argument(flag, type=kind, default=option.default, metavar=metavar, help=about)


def model_options(args: argparse.Namespace) -> Options:
    return Options(**{option.name: getattr(args, option.name) for option in fields(Options)})


def add_selection_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument(
        "--dataset", nargs="+", action="extend", default=[], metavar="NAME",
        help="default: every FP set that is there",
    )  # fmt: skip
    parser.add_argument("--split", default="", help="default: val, else test or the only one")
    parser.add_argument(
        "--limit", type=positive, metavar="N", help="the first N queries, in photo order"
    )


def add_depth_topic_flags(parser: argparse._ActionsContainer) -> None:
    for name in ("depth", "camera-info"):
        parser.add_argument(f"--{name}-topic", default="", help="default: the image's own")


def add_endpoint_flags(parser: argparse.ArgumentParser, name: str, purpose: str) -> None:
    parser.add_argument(
        f"--{name}-url", default="", metavar="URL",
        help=f"an OpenAI-compatible endpoint, up to /v1, {purpose}; the key is $OPENAI_API_KEY",
    )  # fmt: skip
    parser.add_argument(f"--{name}-model", default="", metavar="NAME")
