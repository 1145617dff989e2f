"""Footage through a tracker: frame by frame, or at the pace of a live camera."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from sesame_ros.answer import Instance
from sesame_ros.tracking.footage import Shot
from sesame_ros.tracking.tracker import Tracker
from sesame_ros.tracking.updates import MAX_OBJECTS, State, Update

Finder = Callable[[np.ndarray], Sequence[Instance]]


@dataclass(frozen=True)
class Result:
    shot: Shot
    updates: list[Update]  # none until the objects are known, and have caught up
    delay: float  # seconds from the frame's arrival to these
    is_dropped: bool = False  # a newer frame was waiting, so these are the last frame's updates


def play(
    tracker: Tracker, shots: Iterator[Shot], start: Finder | Instance, rate: float | None = None
) -> Iterator[Result]:
    """`start` is the object in the first frame, or what finds the objects there.

    With `rate`, frames arrive that many times a second, whether or not the tracker is ready, and
    also while the objects are being found.
    """
    first = next(shots)
    with ThreadPoolExecutor(1, "finder") as thread:
        began, finding = time.monotonic(), Future[Sequence[Instance]]()
        if isinstance(start, Instance):
            finding.set_result([start])
        elif rate:
            finding = thread.submit(start, first.image)
        else:
            finding.set_result(start(first.image))
        is_waiting, updates = True, []
        tracker.hold()
        for index, (shot, following) in enumerate(pairwise(chain([first], shots, [None]))):
            assert shot
            arrived = began + index / rate if rate else time.monotonic()
            time.sleep(max(arrived - time.monotonic(), 0))
            if is_waiting and finding.done():
                instances = _numbered(finding.result())
                for instance in instances:
                    tracker.add(instance, first.image, 0.0)
                tracker.hold(is_waiting := False)
                updates = [Update(State.TRACKING, each) for each in instances if not index]
            is_dropped = bool(
                rate and index and following and time.monotonic() > arrived + 1 / rate
            )
            if index and not is_dropped:
                updates = tracker.step(shot.image, index / rate if rate else shot.time)
            yield Result(shot, updates, time.monotonic() - arrived, is_dropped)
        finding.result()  # its failure is reported even if the footage ends first


def _numbered(instances: Sequence[Instance]) -> list[Instance]:
    return [replace(each, id=number) for number, each in enumerate(instances[:MAX_OBJECTS], 1)]
