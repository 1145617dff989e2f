"""Time a model on new frames and follow-up questions, beside a baseline."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from sesame_ros.cli.flags import add_model_flags, model_options, positive


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--frames", type=positive, default=12, help="each gets up to four queries")
    parser.add_argument(
        "--data", type=Path, help="use this dataset's photos and queries, not the samples"
    )
    parser.add_argument("--split", default="")
    parser.add_argument(
        "--random-7b",
        action="store_true",
        help="the 7B size, with random weights and a 16-token reply",
    )
    add_model_flags(parser)


def _cases(args: Namespace) -> list[Any]:
    """True and false queries take turns at coming first."""
    from sesame_ros.data import datasets
    from sesame_ros.data.samples import by_photo
    from sesame_ros.vision.images import read_image
    from sesame_ros.vision.samples import PHOTOS

    sets: list[Any] = [(photo.read(), photo.true, photo.false) for photo in PHOTOS]
    if args.data:
        sets = [
            (
                read_image(photo),
                *([s.text for s in group if s.present == side][:2] for side in (True, False)),
            )
            for photo, group in islice(
                by_photo(datasets.load(args.data, split=args.split)), args.frames
            )
        ]
    cases = []
    for number, (image, true, false) in enumerate(islice(cycle(sets), args.frames)):
        texts = [*true[:1], *false[:1], *true[1:], *false[1:]]
        turn = number % len(texts)
        cases.append((image, texts[turn:] + texts[:turn]))
    return cases


def run(args: Namespace) -> None:
    from sesame_ros.engines.base import Engine
    from sesame_ros.engines.loading import load_engine
    from sesame_ros.evaluation.speed import random_7b, timing
    from sesame_ros.runtime.device import Runtime

    options, cases = model_options(args), _cases(args)
    if args.random_7b:
        runtime = Runtime.choose(options.device, options.precision)
        engine: Engine = random_7b.random_engine(runtime, random_7b.Sizes())
        engine.tune(options)
    else:
        engine = load_engine(options)
    result = timing.benchmark(engine, cases, args.random_7b)
    print(json.dumps(result, indent=2) if args.json else _table(result))


def _table(result: dict[str, Any]) -> str:
    lines = [
        f"{result['model']} on {result['runtime']}, {result['threads']} threads",
        f"{'seconds':16}{'p50':>8}{'p95':>8}",
    ]
    for kind in filter(result.get, ("baseline", "peer", "new_frame", "follow_up")):
        speedup = f"{result[f'{kind}_speedup']:8.1f}x" if kind != "baseline" else ""
        lines.append(f"{kind:16}{result[kind]['p50']:8.3f}{result[kind]['p95']:8.3f}{speedup}")
        lines += [
            f"  {name:14}{each['p50']:8.3f}{each['p95']:8.3f}"
            for name, each in result[kind]["stages"].items()
        ]
    rates = ", ".join(f"{rate:.0f} in {kind}" for kind, rate in result["matmul_gflops"].items())
    stock = filter(result.get, ("baseline", "peer"))
    lines += [f"{kind.capitalize()}: {result[kind]['method']}" for kind in stock]
    lines += [f"Matrix multiply, GFLOP/s: {rates}"]
    lines += [
        f"  {name:14}{each['seconds']:8.3f} s"
        + f", {each['share']:.0%} of that rate" * bool(each["share"])
        for name, each in result["encoders"].items()
    ]
    return "\n".join(
        [
            *lines,
            f"Peak memory: {result['peak_memory_mb']} MB, "
            f"and {result['peak_gpu_memory_mb']} MB on the GPU",
        ]
    )
