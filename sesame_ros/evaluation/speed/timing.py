"""Whole answers, timed on new frames, on the next frame of a still scene and as follow-ups."""

from __future__ import annotations

import resource
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import torch
from tqdm import tqdm

from sesame_ros.answer import Outcome, Query
from sesame_ros.data.samples import Box
from sesame_ros.engines.base import Engine
from sesame_ros.engines.scene import Scene
from sesame_ros.engines.sesame import MAX_FIND_TOKENS, SesameEngine
from sesame_ros.errors import SesameError
from sesame_ros.evaluation.speed import baselines, peer, random_7b
from sesame_ros.evaluation.speed.cases import Asked, Case, accuracy
from sesame_ros.evaluation.speed.efficiency import encoder_efficiency, now
from sesame_ros.language.prompts import WORDINGS, fill
from sesame_ros.models.sam.model import Sam
from sesame_ros.runtime.progress import Progress

Timing = dict[str, float]  # seconds by stage, and "total"
Result = TypeVar("Result")
KINDS = "new_frame", "still_frame", "follow_up"
BASELINE_RUNS = 3
NOISE = 2.0  # grey levels


def _timed(work: Callable[[Progress], Result]) -> tuple[Timing, Result]:
    marks = [("prepare", now())]
    result = work(Progress(lambda stage: marks.append((stage, now()))))
    marks.append(("", now()))
    timing: Timing = defaultdict(float, total=marks[-1][1] - marks[0][1])
    for (stage, start), (_, end) in pairwise(marks):
        timing[stage] += end - start
    return timing, result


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


def _ask(engine: Engine, scene: Scene, text: str, progress: Progress, fixed: bool) -> Box | None:
    """The box of what it says it found."""
    if fixed and isinstance(engine, SesameEngine):
        random_7b.fixed_answer(engine, scene, _question(engine, text), progress)
        return None
    if (answer := engine.ask(scene, Query(text, bare=True), progress)).outcome is Outcome.ERROR:
        raise SesameError(answer.error_msg, answer.error_code)
    says_found = answer.outcome in (Outcome.FOUND, Outcome.AMBIGUOUS)
    return answer.instances[0].bbox if says_found else None


def with_sensor_noise(image: np.ndarray, seed: int) -> np.ndarray:
    noise = np.random.default_rng(seed).normal(0, NOISE, image.shape)
    return (image + noise).round().clip(0, 255).astype(np.uint8)


class _Race:
    """The engine and its peer take turns, so that a machine's drift is the same for both."""

    def __init__(self, engine: Engine, fixed: bool) -> None:
        self._engine, self._fixed = engine, fixed
        self._peer = None if isinstance(engine, SesameEngine) else peer.Peer(engine.runtime)
        self.timings: dict[str, list[Timing]] = defaultdict(list)
        self.answers: list[tuple[Asked, Box | None]] = []
        self.guesses: list[tuple[Asked, peer.Guess]] = []

    def run(self, case: Case) -> None:
        engine, (photo, queries) = self._engine, case
        image, later = (with_sensor_noise(photo, seed) for seed in range(2))
        engine.forget_phrases()
        first, *later_queries = queries
        scenes: list[Scene] = []

        def on_a_frame(frame: np.ndarray, progress: Progress) -> Box | None:
            scenes.append(engine.observe(frame))
            return _ask(engine, scenes[-1], first.text, progress, self._fixed)

        self.answers.append((first, self._time("new_frame", partial(on_a_frame, image))))
        for asked in later_queries:
            work = partial(_ask, engine, scenes[0], asked.text, fixed=self._fixed)
            self.answers.append((asked, self._time("follow_up", work)))
        self._time("still_frame", partial(on_a_frame, later))
        if self._peer:
            frame = peer.PeerFrame(self._peer, image)
            guess = self._time("peer", lambda _: frame.ask(first.text))
            self.guesses += [(first, guess), *((it, frame.ask(it.text)) for it in later_queries)]

    def _time(self, kind: str, work: Callable[[Progress], Result]) -> Result:
        timing, result = _timed(work)
        self.timings[kind].append(timing)
        return result

    def clear(self) -> None:
        for each in (self.timings, self.answers, self.guesses):
            each.clear()


def _peer_accuracy(race: _Race) -> dict[str, Any]:
    """`as_strict` has the least threshold with no more phantoms than ours, on these queries."""

    def above(least: float) -> dict[str, float | None]:
        return accuracy(
            [(it, guess.box if guess.score > least else None) for it, guess in race.guesses]
        )

    phantoms = sum(box is not None for asked, box in race.answers if not asked.boxes)
    false = sorted((guess.score for it, guess in race.guesses if not it.boxes), reverse=True)
    return {**above(peer.USUAL_THRESHOLD), "as_strict": above([*false, 0.0][phantoms])}


def _original(engine: SesameEngine, cases: Sequence[Case], fixed: bool) -> dict[str, Any]:
    tokens = random_7b.REPLY_TOKENS if fixed else min(engine.manner.max_tokens, MAX_FIND_TOKENS)
    if isinstance(engine.model.sam, Sam):
        engine.model.sam.accelerated = None

    def run(case: Case, _: Progress) -> None:
        question = _question(engine, case[1][0].text)
        baselines.generate_uncached(engine.model, case[0], question, tokens)

    turns = tqdm([cases[0], *cases[:BASELINE_RUNS]], "Baseline", unit="frame", leave=False)
    timings = [_timed(partial(run, case))[0] for case in turns]
    return {"method": baselines.ORIGINAL, **_summary(timings[1:])}  # the first is a warm-up


@torch.inference_mode()
def benchmark(
    engine: Engine,
    cases: Sequence[Case],
    fixed: bool = False,
    load_twin: Callable[[], Engine] | None = None,
) -> dict[str, Any]:
    """Seconds. `fixed` is for random weights. The twin is the same model under PyTorch."""
    for asked in cases[0][1]:
        _ask(engine, engine.observe(cases[0][0]), asked.text, Progress(), fixed)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # before the peer adds its own
    race = _Race(engine, fixed)
    race.run(cases[0])
    race.clear()  # that was a warm-up
    for case in tqdm(cases, "Timing", unit="frame", leave=False):
        race.run(case)
    result: dict[str, Any] = {
        "model": engine.name,
        "runtime": str(engine.runtime),
        "threads": torch.get_num_threads(),
        **({} if fixed else accuracy(race.answers)),
        **{kind: _summary(timings) for kind, timings in race.timings.items()},
        "peak_memory_mb": peak * 1024 // 10**6,
        "peak_gpu_memory_mb": torch.cuda.max_memory_allocated() // 10**6
        if torch.cuda.is_initialized()
        else 0,
        **encoder_efficiency(engine, load_twin() if load_twin else engine, cases[0][0]),
    }
    if isinstance(engine, SesameEngine):
        other = result["baseline"] = _original(engine, cases, fixed)
    else:
        other = result["peer"] = result["peer"] | {"method": peer.METHOD, **_peer_accuracy(race)}
    ours = (kind for kind in KINDS if kind in result)
    return {f"{kind}_speedup": other["p50"] / result[kind]["p50"] for kind in ours} | result
