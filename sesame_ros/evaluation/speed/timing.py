"""Whole answers, timed on new frames and as follow-ups."""

from __future__ import annotations

import resource
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from sesame_ros.answer import Outcome, Query
from sesame_ros.engines.base import Engine
from sesame_ros.engines.scene import Scene
from sesame_ros.engines.sesame import MAX_FIND_TOKENS, SesameEngine
from sesame_ros.errors import SesameError
from sesame_ros.evaluation.speed import baselines, random_7b
from sesame_ros.evaluation.speed.efficiency import encoder_efficiency, now
from sesame_ros.language.prompts import WORDINGS, fill
from sesame_ros.models.sam.model import Sam
from sesame_ros.runtime.progress import Progress

Case = tuple[np.ndarray, Sequence[str]]  # a photo; the query on a new frame, then the follow-ups
Timing = dict[str, float]  # seconds by stage, and "total"
BASELINE_RUNS = 3


def _timed(work: Callable[[Progress], Any]) -> Timing:
    marks = [("prepare", now())]
    work(Progress(lambda stage: marks.append((stage, now()))))
    marks.append(("", now()))
    timing: Timing = defaultdict(float, total=marks[-1][1] - marks[0][1])
    for (stage, start), (_, end) in pairwise(marks):
        timing[stage] += end - start
    return timing


def _summary(timings: list[Timing]) -> dict[str, Any]:
    def spread(name: str) -> dict[str, float]:
        seconds = [timing.get(name, 0.0) for timing in timings]
        return {
            "p50": float(np.median(seconds)),
            "p95": float(np.percentile(seconds, 95)),
            "mean": float(np.mean(seconds)),
        }

    stages = dict.fromkeys(
        name for timing in timings for name in timing if name not in ("total", "prepare")
    )
    return {
        **spread("total"),
        "runs": len(timings),
        "stages": {name: spread(name) for name in stages},
    }


def _question(engine: SesameEngine, text: str) -> list[int]:
    return engine.model.lmm.question_ids(fill(WORDINGS[engine.manner.wording].questions[0], text))


def _ask(engine: Engine, scene: Scene, text: str, progress: Progress, fixed: bool) -> None:
    if fixed and isinstance(engine, SesameEngine):
        random_7b.fixed_answer(engine, scene, _question(engine, text), progress)
    elif (answer := engine.ask(scene, Query(text, bare=True), progress)).outcome is Outcome.ERROR:
        raise SesameError(answer.error_msg, answer.error_code)


def _baseline(engine: Engine, fixed: bool) -> tuple[str, Callable[[np.ndarray, str], Any]]:
    if not isinstance(engine, SesameEngine):
        return baselines.STOCK, baselines.stock_passes(engine.runtime.device)
    tokens = random_7b.REPLY_TOKENS if fixed else min(engine.manner.max_tokens, MAX_FIND_TOKENS)
    if isinstance(engine.model.sam, Sam):
        engine.model.sam.accelerated = None
    return baselines.ORIGINAL, lambda image, text: baselines.generate_uncached(
        engine.model, image, _question(engine, text), tokens
    )


@torch.inference_mode()
def benchmark(engine: Engine, cases: Sequence[Case], fixed: bool = False) -> dict[str, Any]:
    """Seconds. A speed-up is the baseline's median over ours. `fixed` is for random weights."""
    new: list[Timing] = []
    later: list[Timing] = []
    for number, (image, texts) in enumerate(
        tqdm([cases[0], *cases], "Timing", unit="frame", leave=False)
    ):
        engine.forget_phrases()
        scene = engine.observe(image)
        timings = [_timed(partial(_ask, engine, scene, text, fixed=fixed)) for text in texts]
        if number:  # the first is a warm-up
            new, later = new + timings[:1], later + timings[1:]
    result = {
        "model": engine.name,
        "runtime": str(engine.runtime),
        "threads": torch.get_num_threads(),
        "new_frame": _summary(new),
        "follow_up": _summary(later),
        "peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6,
        "peak_gpu_memory_mb": torch.cuda.max_memory_allocated() // 10**6
        if torch.cuda.is_initialized()
        else 0,
        **encoder_efficiency(engine, cases[0][0]),
    }
    baseline = _stock(*_baseline(engine, fixed), cases, "Baseline")
    if not isinstance(engine, SesameEngine):
        run = baselines.stock_owl_and_sam(engine.runtime.device)
        result["peer"] = _stock(baselines.PEER, run, cases, "Peer")
    speedups = {
        f"{kind}_speedup": baseline["p50"] / result[kind]["p50"]
        for kind in ("new_frame", "follow_up", "peer")
        if kind in result
    }
    return {**speedups, **result, "baseline": baseline}


def _stock(
    method: str, run: Callable[[np.ndarray, str], Any], cases: Sequence[Case], label: str
) -> dict[str, Any]:
    timings = [
        _timed(partial(lambda image, text, _: run(image, text), image, texts[0]))
        for image, texts in tqdm(
            [cases[0], *cases[:BASELINE_RUNS]], label, unit="frame", leave=False
        )
    ]
    return {"method": method, **_summary(timings[1:])}  # the first is a warm-up
