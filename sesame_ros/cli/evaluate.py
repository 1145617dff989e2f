"""Score a model on a dataset or a bag. Run it again to resume, or under `accelerate launch`."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from sesame_ros.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help=f"{flags.DATASET_HELP}; or a bag")
    flags.add_selection_flags(parser)
    flags.add_endpoint_flags(parser, "judge", "that scores Say")
    parser.add_argument(
        "--converse", action="store_true", help="also score two more turns with a scripted speaker"
    )
    controls = parser.add_argument_group("controls, for a folder")
    controls.add_argument(
        "--shuffle-photos", action="store_true", help="give each query another's photo"
    )
    controls.add_argument(
        "--swap-seg", action="store_true", help="SESAME only: also decode other objects' [SEG]"
    )
    bags = parser.add_argument_group("bags")
    bags.add_argument(
        "--truth", type=Path, help="a folder or bag with the truth for recorded answers"
    )
    bags.add_argument(
        "--rerun", action="store_true", help="run the model, though the bag holds answers"
    )
    bags.add_argument(
        "--questions", type=Path, metavar="FILE", help="ask these of a camera's bag, one a line"
    )
    bags.add_argument("--image-topic", default="")
    flags.add_depth_topic_flags(bags)
    bags.add_argument("--target-frame", default="", help="of positions; default: the camera's")
    bags.add_argument(
        "--every", type=float, default=1.0, metavar="SECONDS", help="between the frames asked about"
    )
    flags.add_model_flags(parser)


def run(args: Namespace) -> int:
    from accelerate.utils import get_cpu_distributed_information

    from sesame_ros.runtime.files import claiming

    with claiming(args.out, get_cpu_distributed_information().rank):
        return _evaluate(args)


def _evaluate(args: Namespace) -> int:
    from sesame_ros.evaluation.jobs import EvalJob
    from sesame_ros.evaluation.survey import Space
    from sesame_ros.runtime.endpoint import Endpoint
    from sesame_ros.runtime.files import write_text

    judge = (
        Endpoint(args.judge_url, args.judge_model) if args.judge_url or args.judge_model else None
    )
    job = EvalJob(
        args.data, args.out, flags.model_options(args), args.dataset, args.split, args.limit
    )
    if args.questions:
        space = Space(args.depth_topic, args.camera_info_topic, args.target_frame)
        scores: dict[str, Any] | None = job.survey(
            args.questions, args.image_topic, args.every, space
        )
    else:
        extras = args.shuffle_photos, args.swap_seg, args.converse
        scores = job.score(judge, args.truth, args.rerun, *extras)
    if scores is None:  # another process reports
        return 0
    write_text(args.out / "metrics.json", json.dumps(scores, indent=2) + "\n")
    for name, value in scores.items():
        if isinstance(value, (int, float)):
            print(f"{name:28} {value:.4g}" if isinstance(value, float) else f"{name:28} {value}")
    for kind, of in scores.get("by_kind", {}).items():
        print(
            f"{kind:28} {of['right']} right, {of['wrong']} confidently wrong, of {of['requests']}"
        )
    print(*scores.get("notes", []), f"Wrote {args.out}", sep="\n")
    for problem in scores["problems"]:
        print(f"sesame eval: {problem}", file=sys.stderr)
    return 1 if scores["problems"] or scores["errors"] else 0
