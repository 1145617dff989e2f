"""Search everything that a robot saw in a bag, or a saved memory."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from sesame_ros.answer import Outcome
from sesame_ros.cli.ask import show
from sesame_ros.cli.flags import add_depth_topic_flags, add_model_flags, model_options, positive
from sesame_ros.errors import SesameError
from sesame_ros.language.text import check_text

if TYPE_CHECKING:
    import numpy as np

    from sesame_ros.memory.room import Room


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="with colour, depth and /tf; or a file from --save")
    parser.add_argument("text", nargs="+", help="each is a search of its own")
    parser.add_argument(
        "--target-frame", default="", help="of the poses given; default: the fixed frame"
    )
    parser.add_argument(
        "--fixed-frame", default="", help="it stands still, with z up; default: map, odom or world"
    )
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each text")
    parser.add_argument("--picture", type=Path, metavar="F.png", help="the room from above")
    parser.add_argument("--save", type=Path, metavar="FILE", help="keep the indexed memory")
    parser.add_argument("--max-keyframes", type=positive, default=1000, metavar="N")
    parser.add_argument(
        "--step", type=float, nargs=2, default=(), metavar=("METRES", "DEGREES"),
        help="between keyframes; default: 0.3 20",
    )  # fmt: skip
    parser.add_argument("--image-topic", default="")
    parser.add_argument("--tf-topic", default="", help="default: in the camera's namespace")
    add_depth_topic_flags(parser)
    add_model_flags(parser)


def run(args: Namespace) -> int:
    from tqdm import tqdm

    from sesame_ros.memory.picture import draw_from_above
    from sesame_ros.vision.geometry import move
    from sesame_ros.vision.images import write_image
    from sesame_ros.vision.transforms import frame_name

    for text in args.text:
        check_text(text)
    if args.save and args.save.resolve() == args.bag.resolve() and not _is_memory(args.bag):
        raise SesameError("--save names the bag itself")
    if not all(each > 0 for each in args.step):
        raise SesameError("--step takes two numbers above 0")
    target = frame_name(args.target_frame)
    room, to_target, problems = _read(args, target)
    from sesame_ros.engines.loading import load_engine  # after the checks that need no model
    from sesame_ros.memory.views import Memory

    memory = Memory(load_engine(model_options(args)), room.frame, args.max_keyframes)
    memory.adopt(room)
    for keyframe in tqdm(memory.unindexed, "Indexing", unit=" views", leave=False):
        memory.index(keyframe)
    answers = []
    for text in args.text:
        answers.append(answer := memory.search(text))
        answer = answer if to_target is None else move(answer, target, to_target)
        if args.json:
            print(json.dumps(answer.to_json()), flush=True)
        if answer.outcome is Outcome.ERROR:
            problems.append(f"{answer.error_code.name}: {answer.error_msg}")
        elif not args.json:
            show(answer)
    if args.save:
        memory.save(args.save)
    if args.picture:
        write_image(args.picture, draw_from_above(memory.keyframes, answers))
    for problem in problems:
        print(f"sesame search: {problem}", file=sys.stderr)
    return 1 if problems else 0


def _is_memory(path: Path) -> bool:
    from sesame_ros.data.bag_files import is_bag

    return path.is_file() and not is_bag(path)


def _read(args: Namespace, target: str) -> tuple[Room, np.ndarray | None, list[str]]:
    """The views, the fixed frame's last pose in a target that differs, and the bag's faults."""
    from sesame_ros.data.bag_files import Bag
    from sesame_ros.data.rgbd_bags import Recording, depth_topics
    from sesame_ros.evaluation.survey import camera_topic
    from sesame_ros.memory import storage
    from sesame_ros.memory.recorded import room_of
    from sesame_ros.vision.transforms import frame_name

    if _is_memory(args.bag):
        room = storage.read(args.bag, args.max_keyframes)
        if target not in ("", room.frame):
            raise SesameError(f"{args.bag} is in {room.frame!r}, and holds no tf to {target!r}")
        return room, None, []
    bag = Bag(args.bag)
    image = camera_topic(bag, args.image_topic)
    topics = depth_topics(bag, image, args.depth_topic, args.camera_info_topic)
    recording = Recording(bag, image, *topics, args.tf_topic)
    frame = frame_name(args.fixed_frame) or recording.fixed_frame()
    room = room_of(recording, frame, args.max_keyframes, *args.step)
    to_target = None if target in ("", frame) else recording.transforms.lookup(target, frame, 0)
    return room, to_target, bag.problems
