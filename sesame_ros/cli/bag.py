"""Write a dataset as a bag of images, queries and ground truth."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sesame_ros.cli.flags import DATASET_HELP, add_selection_flags
from sesame_ros.errors import SesameError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help=DATASET_HELP)
    add_selection_flags(parser)
    parser.add_argument(
        "--storage",
        type=str.lower,
        choices=["mcap", "sqlite3"],
        default="",
        help="default: mcap, or with --humble, sqlite3",
    )
    parser.add_argument(
        "--interval", type=float, default=3.0, metavar="SECONDS",
        help="between queries; a node that is slower on average will answer BUSY",
    )  # fmt: skip
    parser.add_argument(
        "--humble", action="store_true", help="write a bag that stock ROS 2 Humble plays"
    )


def run(args: Namespace) -> None:
    from sesame_ros.data import datasets
    from sesame_ros.data.bag_writer import write_bag

    if not 0.001 <= args.interval <= 3600:
        raise SesameError(f"--interval must be from 0.001 to 3600 seconds, not {args.interval}")
    samples = datasets.load(args.data, args.dataset, args.split, args.limit)
    write_bag(samples, args.out, args.storage, args.interval, args.humble)
    print(f"Wrote {len(samples)} queries to {args.out}")
