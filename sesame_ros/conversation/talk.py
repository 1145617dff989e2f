"""A conversation about what the camera sees, and many of them by name."""

from __future__ import annotations

import time
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import replace

from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.conversation.turn import State, Turn
from sesame_ros.engines.base import Engine
from sesame_ros.engines.scene import Scene
from sesame_ros.engines.upright import upright
from sesame_ros.objects.identities import Identities
from sesame_ros.runtime.progress import Progress

MAX_CONVERSATIONS = 32
LIFETIME = 120.0


class Conversation:
    """Remembers what was offered, so that "yes" and "the left one" mean those very objects.

        talk = Conversation(engine)
        talk.say(scene, "bring me the red mug")   # ABSENT: "... Did you mean the white mug?"
        talk.say(later_scene, "yes")              # FOUND, or UNCERTAIN if that mug is lost

    Each instance has an `id` that the same object keeps. One thread at a time may use it.
    """

    def __init__(self, engine: Engine, identities: Identities | None = None) -> None:
        self.engine = engine
        self._identities, self._state = identities or Identities(), State()

    def say(self, scene: Scene, query: Query | str, progress: Progress | None = None) -> Answer:
        """As `Engine.ask`, in the light of earlier turns. A raw or bare query is a new request."""
        asked, listener = Query(query) if isinstance(query, str) else query, progress or Progress()
        turns: list[Turn] = []

        def work(seen: Scene) -> Answer:
            turns.append(Turn(self.engine, seen, asked, listener, self._identities, self._state))
            answer = turns[0].respond()
            listener.check()  # an answer that nobody hears must not become the topic
            return answer

        answer = self.engine.guarded(scene, asked, work)
        if answer.outcome is not Outcome.ERROR:
            self._state = turns[0].state
        elif turns and turns[0].is_new_request:
            self._state = replace(self._state, topic=None)
        return answer

    def begin_with(self, scene: Scene, answer: Answer) -> None:
        """Carry on from an answer that `Engine.ask` gave about `scene`."""
        seen, back = upright(scene)
        state = State(reasons=tuple(answer.reasons))
        turn = Turn(self.engine, seen, Query(answer.query), Progress(), self._identities, state)
        turn.take_up(back.back.answer(answer), None)
        self._state = turn.state


class Conversations:
    """Conversations by name. One ends after `lifetime` idle seconds, or to make room."""

    def __init__(
        self,
        engine: Engine,
        limit: int = MAX_CONVERSATIONS,
        lifetime: float = LIFETIME,
        identities: Identities | None = None,
    ) -> None:
        self._identities = identities or Identities()
        self._engine, self.limit, self.lifetime = engine, limit, lifetime
        self._open: OrderedDict[Hashable, tuple[float, Conversation]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._open)

    def say(
        self, name: Hashable, scene: Scene, query: Query | str, progress: Progress | None = None
    ) -> Answer:
        conversation = self.named(name)
        answer = conversation.say(scene, query, progress)
        self._open[name] = time.monotonic(), conversation  # its silence starts with the answer
        return answer

    def named(self, name: Hashable) -> Conversation:
        """It is begun if it is not open."""
        self.expire()
        _, conversation = self._open.pop(name, (0, Conversation(self._engine, self._identities)))
        self._open[name] = time.monotonic(), conversation
        while len(self._open) > self.limit:
            self._open.popitem(last=False)
        return conversation

    def expire(self) -> None:
        since = time.monotonic() - self.lifetime
        self._open = OrderedDict((name, it) for name, it in self._open.items() if it[0] > since)
