"""One copy of a model for all the nodes of a process. They take turns, live queries first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from threading import Condition, Lock
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from sesame_ros.options import Options
from sesame_ros.runtime.progress import Progress

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine

NICENESS = 5  # of a thread that takes turns: with every core busy, goals are still accepted at once
_CHECK_EVERY = 0.05  # seconds
_Ticket = tuple[bool, int]  # whether it can wait, and its order of arrival


class SharedModel:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._changed, self._numbers = Condition(), count()
        self._holder: _Ticket | None = None
        self._waiting: set[_Ticket] = set()

    @contextmanager
    def turn(self, progress: Progress, can_wait: bool = False) -> Iterator[Progress]:
        """Hold the engine. Work that `can_wait` lends it to live queries as it enters each stage.

        Not at each check: a language model checks between tokens, and has only one cache.
        """
        ticket, engine = (can_wait, next(self._numbers)), self.engine

        def on_stage(stage: str) -> None:
            if can_wait:
                settings = engine.thresholds, engine.max_characters
                self._take(ticket, progress.check)
                engine.thresholds, engine.max_characters = settings
            progress.on_stage(stage)

        try:
            self._take(ticket, progress.check)
            yield Progress(on_stage, progress.check)
        finally:
            with self._changed:
                self._waiting.discard(ticket)
                self._release(ticket)

    def _take(self, ticket: _Ticket, check: Callable[[], None]) -> None:
        """One that holds the engine already keeps it, unless a live query is waiting."""
        with self._changed:
            self._release(ticket)
            self._waiting.add(ticket)
            while self._holder or min(self._waiting) != ticket:
                self._changed.wait(_CHECK_EVERY)
                check()
            self._waiting.remove(ticket)
            self._holder = ticket

    def _release(self, ticket: _Ticket) -> None:
        self._holder = None if self._holder == ticket else self._holder
        self._changed.notify_all()


_loading = Lock()
_loaded: WeakValueDictionary[Options, SharedModel] = WeakValueDictionary()


def shared_model(options: Options) -> SharedModel:
    """Loaded and warm. It is freed when the last node lets go of it."""
    from sesame_ros.engines.loading import load_engine

    with _loading:
        if (model := _loaded.get(options)) is None:
            model = SharedModel(load_engine(options))
            model.engine.warm_up()
            if not options.compile:  # torch's CUDA graphs belong to the thread that made them
                _loaded[options] = model
        return model
