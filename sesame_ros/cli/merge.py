"""Fold a training output's LoRA into its base model."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a folder that `sesame train` wrote, or sesame-small")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--precision", choices=["float32", "bfloat16"], default="float32")


def run(args: Namespace) -> None:
    from sesame_ros.engines.presets import locate
    from sesame_ros.models.sesame.merge import merge
    from sesame_ros.runtime.files import claiming

    with claiming(args.out):
        merge(Path(locate(args.model, Path())), args.out, args.precision)
    print(f"Wrote {args.out}")
