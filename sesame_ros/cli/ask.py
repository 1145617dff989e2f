"""Ask about one image."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sesame_ros.answer import Answer, Instance, Outcome, Query
from sesame_ros.cli.flags import add_model_flags, model_options
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.language.text import check_text

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine
    from sesame_ros.engines.scene import Scene


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("image", type=Path)
    parser.add_argument("text")
    parser.add_argument("--raw", action="store_true", help="send the text to the model unchanged")
    parser.add_argument("--json", action="store_true", help="print the whole answer as JSON")
    parser.add_argument("--mask", type=Path, metavar="F.png", help="0 and 255; all 0 unless FOUND")
    parser.add_argument("--overlay", type=Path, metavar="F.png")
    parser.add_argument(
        "--explain",
        action="store_true",
        help="print each phrase's chance, and draw it on the overlay",
    )
    add_depth_flags(parser)
    add_model_flags(parser)


def add_depth_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--depth", type=Path, metavar="F.png", help="aligned; 16-bit millimetres or float metres"
    )
    parser.add_argument(
        "--camera", type=Path, metavar="F", help="a ROS calibration YAML, or JSON with k"
    )


def observe(args: Namespace) -> tuple[Engine, Scene]:
    """The model, and the scene in the files that the arguments name."""
    from sesame_ros.data.depth_files import read_depth
    from sesame_ros.vision.images import read_image

    check_text(args.text)
    image = read_image(args.image)
    if bool(args.depth) != bool(args.camera):
        raise SesameError("--depth and --camera need each other", ErrorCode.BAD_IMAGE)
    depth = read_depth(args.depth, args.camera, *image.shape[1::-1]) if args.depth else None
    from sesame_ros.engines.loading import load_engine  # after the checks that need no model

    engine = load_engine(model_options(args))
    return engine, replace(engine.observe(image), depth=depth)


def run(args: Namespace) -> int:
    from sesame_ros.vision.images import write_image
    from sesame_ros.vision.overlay import draw_overlay, draw_reasons

    query = Query(args.text, args.raw)
    try:
        engine, scene = observe(args)
        answer = engine.ask(scene, query)
    except SesameError as error:
        answer = Answer.failed(error, query)
    if args.json:
        print(json.dumps(answer.to_json(), indent=2))
    if answer.outcome is Outcome.ERROR:
        print(f"sesame ask: {answer.error_code.name}: {answer.error_msg}", file=sys.stderr)
        return 1
    if not args.json:
        show(answer, args.explain)
    if args.mask:
        write_image(args.mask, answer.mask)
    if args.overlay:
        draw = draw_reasons if args.explain else draw_overlay
        write_image(args.overlay, draw(scene.image, answer))
    return 0


def _where(instance: Instance) -> str:
    placed = instance.placed
    if not (box := placed.box if placed else instance.box3d):
        return ""
    where = ", at {:.3f}, {:.3f}, {:.3f} m, size {:.3f} x {:.3f} x {:.3f} m"
    seen = f", in {placed.frame}, last seen at {placed.stamp / 1e9:.1f} s" if placed else ""
    return where.format(*box.centre, *box.size) + seen


def show(answer: Answer, explain: bool = False) -> None:
    """Print it for a person."""
    lines = [f"{answer.outcome.name} (presence {answer.presence:.2f}): {answer.reply}"]
    for role, instances in (("instance", answer.instances), ("alternative", answer.alternatives)):
        lines += [
            f"  {role}: {i.label}, score {i.score:.2f}, bbox {list(i.bbox)}{_where(i)}"
            for i in instances
        ]
    if explain:
        lines += [
            f"  checked: {it.words}, {it.chance:.2f}, bbox {list(it.bbox)}" for it in answer.reasons
        ]
    for line in [*lines, *(f"  warning: {warning}" for warning in answer.warnings)]:
        print("".join(character if character.isprintable() else " " for character in line))
