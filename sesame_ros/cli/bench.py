"""Time a model on new frames and follow-up questions, beside a peer or a baseline."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from sesame_ros.cli.flags import add_model_flags, model_options, positive

_SCORES = "found", "phantom"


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


def run(args: Namespace) -> None:
    from sesame_ros.data import datasets
    from sesame_ros.engines.base import Engine
    from sesame_ros.engines.loading import load_engine
    from sesame_ros.evaluation.speed import random_7b, timing
    from sesame_ros.evaluation.speed.cases import cases
    from sesame_ros.runtime.device import Runtime

    options = model_options(args)
    listed = cases(args.frames, datasets.load(args.data, split=args.split) if args.data else ())
    if args.random_7b:
        runtime = Runtime.choose(options.device, options.precision)
        engine: Engine = random_7b.random_engine(runtime, random_7b.Sizes())
        engine.tune(options)
    else:
        engine = load_engine(options)
    precision = "int8" if engine.runtime.backend == "onnxruntime" else options.precision
    twin = partial(load_engine, options, backend="torch", sam_backend="torch", precision=precision)
    is_in_torch = engine.runtime.backend == "torch" and not options.uses_tensorrt
    result = timing.benchmark(engine, listed, args.random_7b, None if is_in_torch else twin)
    print(json.dumps(result, indent=2) if args.json else _table(result))


def _rightness(name: str, scores: dict[str, Any]) -> str:
    shown = (f"{scores[key]:8.1f}" if scores[key] is not None else " " * 8 for key in _SCORES)
    return f"{name:26}{''.join(shown)}"


def _table(result: dict[str, Any]) -> str:
    other = "peer" if "peer" in result else "baseline"
    lines = [
        f"{result['model']} on {result['runtime']}, {result['threads']} threads",
        f"{'seconds':16}{'p50':>8}{'p95':>8}  of the {other}'s",
    ]
    for kind in filter(result.get, (other, "new_frame", "still_frame", "follow_up")):
        timed, ratio = result[kind], result[kind]["p50"] / result[other]["p50"]
        lines.append(f"{kind:16}{timed['p50']:8.3f}{timed['p95']:8.3f}{ratio:8.2f}x")
        lines += [
            f"  {name:14}{each['p50']:8.3f}{each['p95']:8.3f}"
            for name, each in timed["stages"].items()
        ]
    if "found" in result:
        lines += [f"{'percent':26}{'found':>8}{'phantom':>8}", _rightness(result["model"], result)]
    if peer := result.get("peer"):
        lines += [
            _rightness("peer", peer),
            _rightness("peer, with as few phantoms", peer["as_strict"]),
        ]
    rates = ", ".join(f"{rate:.0f} in {kind}" for kind, rate in result["matmul_gflops"].items())
    lines += [
        f"{other.capitalize()}: {result[other]['method']}",
        f"Matrix multiply, GFLOP/s: {rates}",
    ]
    lines += [
        f"  {name:14}{each['seconds']:8.3f} s, {each['gflop']:.0f} GFLOP, "
        f"{each['share']:.0%} of that rate"
        for name, each in result["encoders"].items()
    ]
    memory = f"{result['peak_memory_mb']} MB, and {result['peak_gpu_memory_mb']} MB on the GPU"
    return "\n".join([*lines, f"Peak memory: {memory}"])
