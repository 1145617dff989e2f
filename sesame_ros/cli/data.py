"""Label photos, make false-premise data, and remove held-out photos from training data."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

from sesame_ros.cli.flags import add_endpoint_flags, add_model_flags, model_options, positive
from sesame_ros.errors import SesameError

_KINDS = "need", "description", "part", "thing", "question"


def add_arguments(parser: ArgumentParser) -> None:
    jobs = parser.add_subparsers(dest="job", required=True)

    def job(name: str, purpose: str, source: str) -> ArgumentParser:
        added = jobs.add_parser(name, help=purpose, description=purpose)
        added.add_argument("source", type=Path, help=source)
        added.add_argument("--out", type=Path, required=True)
        return added

    label = job("label", "a model labels your photos", "a folder of photos, or a camera's bag")
    label.add_argument(
        "--things", type=Path, required=True, metavar="FILE", help="what to look for, a name a line"
    )
    label.add_argument("--image-topic", default="")
    label.add_argument(
        "--every", type=float, default=1.0, metavar="SECONDS", help="between a bag's frames"
    )
    add_model_flags(label)
    label.set_defaults(model="small")
    dataset = "a referring dataset's folder, such as DATA/refer_seg/refcoco"
    false = job("false-premises", "an LLM changes one element of each expression", dataset)
    reason = job(
        "reason-seg", "an LMM writes false questions for ReasonSeg", "the ReasonSeg folder"
    )
    for each in (false, reason):
        add_endpoint_flags(
            each, "llm", "or leave it out to run --llm-model, a hub id or folder, here"
        )
    unrelated = job(
        "unrelated", "expressions from other photos, about things of another sort", dataset
    )
    reasoning = job(
        "reasoning",
        "needs, descriptions, parts and questions, met and unmet",
        "a COCO-format file or a labelling tool's export; with --box-lists, a referring dataset",
    )
    reasoning.add_argument(
        "--needs", type=Path, metavar="FILE", help="YAML: what each thing serves; default: ours"
    )
    reasoning.add_argument(
        "--split", type=str.lower, choices=("train", "dev", "test"), default="train",
        help="which needs; train and dev also divide the photos, and test takes them all",
    )  # fmt: skip
    reasoning.add_argument("--kinds", type=str.lower, nargs="+", choices=_KINDS, default=_KINDS)
    reasoning.add_argument(
        "--per-photo", type=positive, default=16, help="true requests; each gets a false twin"
    )
    reasoning.add_argument("--limit", type=positive, help="keep this many photos, the richest")
    for each in (unrelated, reasoning):
        each.add_argument("--box-lists", type=Path, help="JSON: each image id's full list of boxes")
    semantic = job(
        "semantic",
        "class names, present and absent",
        "a COCO-format file, a labelling tool's export, or a folder of label maps",
    )
    for each in (semantic, reasoning):
        each.add_argument("--photos", type=Path, help="default: SOURCE, or a file's folder")
    semantic.add_argument(
        "--classes",
        type=Path,
        help="for label maps: the list of their classes, with values or colours or in order",
    )
    semantic.add_argument(
        "--first-value", type=int, help="the pixel value of the first name; default 0"
    )
    semantic.add_argument("--split", default="train")
    for each in (unrelated, semantic):
        each.add_argument(
            "--per-photo", type=positive, default=3, help="false premises for each photo"
        )
    for each in (label, unrelated, semantic, reason, reasoning):
        each.add_argument("--seed", type=int, default=0)
    leaks = job(
        "remove-leaks", "drop the photos that any dataset under --data holds out",
        "a referring dataset's folder, or a COCO-format, LLaVA-Instruct or box-expression file",
    )  # fmt: skip
    leaks.add_argument("--data", type=Path, required=True)
    leaks.add_argument(
        "--photos", type=Path, default=Path(), help="for a file: the folder of its photos"
    )


def run(args: Namespace) -> None:
    from sesame_ros.runtime.files import claiming

    if not args.source.exists():
        raise SesameError(f"{args.source} does not exist")
    if args.source.resolve() == args.out.resolve():
        raise SesameError("--out must not be the source")
    is_folder = args.job != "remove-leaks" or args.source.is_dir()
    with claiming(args.out) if is_folder else nullcontext():
        print(json.dumps(_counts(args), indent=2))


def _photos(args: Namespace) -> Path:
    return args.photos or (args.source if args.source.is_dir() else args.source.parent)


def _counts(args: Namespace) -> dict[str, int]:
    from sesame_training.data import jobs

    if args.job == "label":
        from sesame_training.data import labelling

        places, frames = (args.source, args.things, args.out), (args.image_topic, args.every)
        counts = labelling.label(*places, model_options(args), *frames, args.seed)
    elif args.job == "unrelated":
        counts = jobs.unrelated(args.source, args.out, args.per_photo, args.seed, args.box_lists)
    elif args.job == "semantic":
        counts = jobs.semantic(
            args.source,
            _photos(args),
            args.classes,
            args.first_value,
            args.out,
            args.split,
            args.per_photo,
            args.seed,
        )
    elif args.job == "reasoning":
        from sesame_training.data.reasoning import Selection

        wanted = Selection(args.split, args.kinds, args.per_photo, args.limit, args.seed)
        files = args.source, _photos(args), args.box_lists, args.needs
        counts = jobs.reasoning(*files, wanted, args.out)
    elif args.job == "remove-leaks":
        counts = jobs.remove_leaks(args.source, args.photos, args.data, args.out)
    else:
        from sesame_training.data import written

        llm = written.open_llm(
            args.llm_url, args.llm_model, args.out, sees=args.job == "reason-seg"
        )
        if args.job == "reason-seg":
            counts = written.reason_seg(args.source, args.out, llm, args.seed)
        else:
            counts = written.false_premises(args.source, args.out, llm)
    return counts
