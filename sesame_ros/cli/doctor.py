"""Say what is wrong with this machine. With --model, also try that model on known queries."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from sesame_ros.cli.flags import add_model_flags, model_options
from sesame_ros.errors import SesameError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--download", action="store_true", help="fetch what the model needs to run offline"
    )
    parser.add_argument(
        "--all", action="store_true",
        help="with --download: every small model, and those for teaching, scoring and training",
    )  # fmt: skip
    add_model_flags(parser)
    parser.set_defaults(model="")


def run(args: Namespace) -> int:
    from sesame_ros.evaluation import doctor

    if args.all and (args.model or not args.download):
        raise SesameError("--all goes with --download, and without --model")
    if args.all:
        doctor.download_all()
        print("All the small models are in the cache")
        return 0
    if args.download:
        print(f"{doctor.download(model_options(args))} is ready to run offline")
        return 0
    failed = False
    for level, finding in doctor.examine(model_options(args)):
        print(f"{level:5}{finding}", flush=True)
        failed |= level == doctor.FAIL
    return int(failed)
