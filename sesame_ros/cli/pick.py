"""Find an object in an RGB-D image, with grasps for it and places to put it."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.cli.ask import add_depth_flags, observe, show
from sesame_ros.cli.flags import add_model_flags
from sesame_ros.errors import SesameError
from sesame_ros.picking.gripper import Gripper

if TYPE_CHECKING:
    from sesame_ros.picking.plan import Plan


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("image", type=Path)
    parser.add_argument("text", help='such as "put the mug on the plate"')
    add_depth_flags(parser)
    parser.add_argument("--json", action="store_true", help="print the whole answer as JSON")
    parser.add_argument("--overlay", type=Path, metavar="F.png", help="draw the grasps and place")
    group = parser.add_argument_group("gripper")
    for size in fields(Gripper):
        flag, about = f"--gripper-{size.name.replace('_', '-')}", size.metadata["description"]
        group.add_argument(flag, type=float, default=size.default, metavar="M", help=about)
    add_model_flags(parser)


def run(args: Namespace) -> int:
    from sesame_ros.picking.drawing import draw_pick
    from sesame_ros.picking.picker import plan_for
    from sesame_ros.picking.plan import Plan
    from sesame_ros.vision.images import write_image

    query, gripper, plan = Query(args.text), Gripper.of(args), Plan()
    try:
        engine, scene = observe(args)
        answer = engine.ask(scene, query)
        plan = plan_for(engine, scene, answer, gripper)
    except SesameError as error:
        answer = Answer.failed(error, query)
    if args.json:
        print(json.dumps({"destination": None, **answer.to_json(), **plan.to_json()}, indent=2))
    if answer.outcome is Outcome.ERROR:
        print(f"sesame pick: {answer.error_code.name}: {answer.error_msg}", file=sys.stderr)
        return 1
    if not args.json:
        show(answer)
        _show_plan(plan)
    if args.overlay:
        write_image(args.overlay, draw_pick(scene, answer, plan, gripper))
    return 0


def _show_plan(plan: Plan) -> None:
    at = "at {:.3f}, {:.3f}, {:.3f} m".format
    for grasp in plan.grasps[:3]:
        print(
            f"  grasp: {at(*grasp.pose[:3, 3])}, {grasp.width:.3f} m wide, score {grasp.score:.2f}"
        )
    for place in plan.places[:3]:
        print(f"  place: {at(*place[:3, 3])}")
