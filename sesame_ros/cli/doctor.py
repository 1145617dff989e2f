"""Say what is wrong with this machine. With --model, also try that model on known queries."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from sesame_ros.cli.flags import add_model_flags, model_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--download", action="store_true", help="fetch the small models, for use offline"
    )
    add_model_flags(parser)
    parser.set_defaults(model="")


def run(args: Namespace) -> int:
    from sesame_ros.evaluation import doctor

    if args.download:
        doctor.download_small_models()
        return 0
    failed = False
    for level, finding in doctor.examine(model_options(args)):
        print(f"{level:5}{finding}", flush=True)
        failed |= level == doctor.FAIL
    return int(failed)
