"""Talk about one image: each line of standard input is a turn."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from sesame_ros.answer import Outcome
from sesame_ros.cli.ask import show
from sesame_ros.cli.flags import add_model_flags, model_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("image", type=Path)
    parser.add_argument("--json", action="store_true", help="print each answer as a line of JSON")
    add_model_flags(parser)


def run(args: Namespace) -> None:
    from sesame_ros.vision.images import read_image

    image = read_image(args.image)
    from sesame_ros.conversation.talk import Conversation  # after the check that needs no model
    from sesame_ros.engines.loading import load_engine

    engine = load_engine(model_options(args))
    scene, conversation = engine.observe(image), Conversation(engine)
    prompt = "> " if sys.stdin.isatty() else ""
    print(prompt, end="", file=sys.stderr, flush=True)
    for line in sys.stdin:
        if text := line.strip().removeprefix("\ufeff"):
            answer = conversation.say(scene, text)
            if args.json:
                print(json.dumps(answer.to_json()))
            elif answer.outcome is Outcome.ERROR:
                print(f"ERROR ({answer.error_code.name}): {answer.error_msg}")
            else:
                show(answer)
            sys.stdout.flush()
        print(prompt, end="", file=sys.stderr, flush=True)
