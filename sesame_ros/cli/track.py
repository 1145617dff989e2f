"""Follow an object through a video, a folder of images or a bag."""

from __future__ import annotations

import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from sesame_ros.answer import Instance, Outcome
from sesame_ros.cli.ask import show
from sesame_ros.cli.flags import add_model_flags, model_options
from sesame_ros.errors import SesameError
from sesame_ros.language.text import check_text
from sesame_ros.tracking.updates import MAX_OBJECTS, MODEL, MODEL_HELP, SIZE_HELP

if TYPE_CHECKING:
    import numpy as np

    from sesame_ros.tracking.footage import Footage
    from sesame_ros.tracking.playback import Finder


def _rate(text: str) -> float:
    if not (math.isfinite(rate := float(text)) and 0.01 <= rate <= 1000):
        raise ArgumentTypeError(f"{text!r} is not a number of frames a second, from 0.01 to 1000")
    return rate


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a video, a folder of images or a bag")
    parser.add_argument("text", nargs="?", default="", help="what to find in the first frame")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--first-mask", type=Path, metavar="F.png", help="start from its pixels that are not 0"
    )
    parser.add_argument(
        "--realtime", type=_rate, metavar="FPS",
        help="play at this rate, and drop the work that a live camera would leave no time for",
    )  # fmt: skip
    parser.add_argument("--fps", type=_rate, default=10.0, help="of a folder's images; default 10")
    parser.add_argument("--image-topic", default="", help="of a bag with several cameras")
    parser.add_argument("--tracker", default=MODEL, metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--size", type=int, default=0, help=SIZE_HELP)
    add_model_flags(parser)


def run(args: Namespace) -> None:
    options, footage = model_options(args), _footage(args)
    if not (args.text or args.first_mask):
        raise SesameError("say what to track, or give --first-mask")
    if not args.first_mask:
        check_text(args.text)

    from sesame_ros.tracking import recording
    from sesame_ros.tracking.playback import play
    from sesame_ros.tracking.tracker import check_mask, load_tracker

    first = next(footage.shots()).image
    if args.first_mask:
        if footage.damaged:
            raise SesameError(f"--first-mask needs the first frame, but {footage.problems[0]}")
        given = Instance(args.text, 1.0, recording.read_mask(args.first_mask))
        check_mask(given.mask, first)
    running = args.size, options.device, options.precision, options.threads
    with recording.replacing_run(args.out) as out:
        # The finder is loaded first, since the tracker takes fewer threads.
        start = given if args.first_mask else _finder(args)
        with load_tracker(args.tracker, bool(args.realtime), *running) as tracker:
            results = play(tracker, footage.shots(), start, args.realtime)
            states = recording.record(results, out, footage.length)
        recording.write_overlay(footage, out, args.realtime)
    print(f"{args.out}: {', '.join(f'{count} {state}' for state, count in states.items())}")
    if problems := footage.problems:
        raise SesameError("; ".join(problems))


def _footage(args: Namespace) -> Footage:
    from sesame_ros.data.bag_files import Bag, is_bag
    from sesame_ros.tracking import footage

    if is_bag(args.source):
        from sesame_ros.evaluation.survey import camera_topic

        bag = Bag(args.source)
        return footage.from_bag(bag, camera_topic(bag, args.image_topic))
    if args.source.is_dir():
        return footage.from_folder(args.source, args.fps)
    return footage.from_video(args.source)


def _finder(args: Namespace) -> Finder:
    from sesame_ros.engines.loading import load_engine

    engine = load_engine(model_options(args))
    if args.realtime:
        engine.warm_up()  # as the node has, before the camera's clock starts

    def find(image: np.ndarray) -> list[Instance]:
        answer = engine.ask(engine.observe(image), args.text)
        if answer.outcome is Outcome.ERROR:
            raise SesameError(f"{answer.error_code.name}: {answer.error_msg}", answer.error_code)
        show(answer)
        if answer.outcome is not Outcome.FOUND:
            print("Nothing is tracked: it is not FOUND in the first frame.", file=sys.stderr)
            return []
        if len(answer.instances) > MAX_OBJECTS:
            print(f"Only the first {MAX_OBJECTS} are tracked.", file=sys.stderr)
        return answer.instances

    return find
