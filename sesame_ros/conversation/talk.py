"""A conversation about what the camera sees, on top of any engine."""

from __future__ import annotations

import logging
import re
import time
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sesame_ros.answer import Answer, Instance, Outcome, Query
from sesame_ros.engines.choosing import choose, describe
from sesame_ros.engines.several import combine
from sesame_ros.engines.spatial import choose_in_3d
from sesame_ros.errors import SesameError, as_sesame_error
from sesame_ros.language import speech
from sesame_ros.language.command import Kind, read_command
from sesame_ros.language.expression import Expression
from sesame_ros.language.followups import Choice, Followup, Move, read_choice, read_followup
from sesame_ros.language.text import check_text
from sesame_ros.objects.identities import Identities, View
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.geometry import locate

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine
    from sesame_ros.engines.scene import Scene

log = logging.getLogger(__name__)
MAX_CONVERSATIONS = 32
LIFETIME = 120.0


@dataclass(frozen=True)
class _Topic:
    """What the last turns were about."""

    noun: str
    view: View  # the candidates, as they stood when they were put to the person
    meant: tuple[int, ...] = ()  # ids of what "it" is: the offer, or what was found
    offered: bool = False  # "Did you mean...?" is open
    asked_which: bool = False  # "Which one?" is open
    rejected: frozenset[int] = frozenset()
    also_wanted: tuple[str, ...] = ()  # the rest of "the mug and the book"

    def instances(self, ids: Sequence[int]) -> list[Instance]:
        return [each for each in self.view.instances if each.id in ids]


class Conversation:
    """Remembers what was offered, so that "yes" and "the left one" mean those very objects.

        talk = Conversation(engine)
        talk.say(scene, "bring me the red mug")   # ABSENT: "... Did you mean the white mug?"
        talk.say(later_scene, "yes")              # FOUND, or UNCERTAIN if that mug is lost

    Each instance has an `id` that the same object keeps. One thread at a time may use it.
    """

    def __init__(self, engine: Engine, identities: Identities | None = None) -> None:
        self.engine = engine
        self._identities = identities or Identities()
        self._topic: _Topic | None = None

    def say(self, scene: Scene, query: Query | str, progress: Progress | None = None) -> Answer:
        """As `Engine.ask`, in the light of earlier turns. A raw or bare query is a new request."""
        query, start = Query(query) if isinstance(query, str) else query, time.monotonic()
        turn = _Turn(self.engine, scene, progress or Progress(), self._identities, self._topic)
        try:
            check_text(query.text, self.engine.max_characters)
            answer = turn.respond(query)
            if depth := scene.depth:
                locate(answer, depth.metres, depth.camera, depth.up)
            turn.progress.check()  # an answer that nobody hears must not become the topic
            self._topic = turn.topic
        except Exception as error:
            if not isinstance(error, SesameError):
                log.exception("The conversation failed on %r", query.text)
            answer = Answer.failed(as_sesame_error(error), query)
            self._topic = None if turn.is_new_request else self._topic
        answer.sign(query, self.engine.name, scene.image, time.monotonic() - start)
        return answer

    def begin_with(self, scene: Scene, answer: Answer) -> None:
        """Carry on from an answer that `Engine.ask` gave about `scene`."""
        turn = _Turn(self.engine, scene, Progress(), self._identities, None)
        turn.take_up(answer)
        self._topic = turn.topic


class _Turn:
    """One utterance. It leaves what the next one needs in `topic`."""

    def __init__(
        self,
        engine: Engine,
        scene: Scene,
        progress: Progress,
        identities: Identities,
        topic: _Topic | None,
    ) -> None:
        self._engine, self._scene, self._identities = engine, scene, identities
        self.progress, self.topic, self.is_new_request = progress, topic, False
        self._found: dict[str, list[Instance]] = {}
        identities.look_at(scene.image)

    def respond(self, query: Query) -> Answer:
        if query.raw or query.bare:
            return self._new_request(query)
        said, choice = self._interpret(query.text)
        if said.move is Move.CANCEL:
            self.topic = None
            return _reply(speech.NEVER_MIND)
        if said.rejects and self.topic:
            rejected = self.topic.rejected | set(self.topic.meant)
            self.topic = replace(self.topic, rejected=rejected, offered=False)
        if said.move is Move.WORDS and not choice:
            return self._new_request(replace(query, text=said.words or query.text))
        if (topic := self.topic) is None:
            return _reply(speech.NOTHING_PENDING)
        if choice:
            return self._pick(topic, choice, excluding=said.words.startswith("not "))
        if said.move is Move.NO:
            self.topic = replace(topic, asked_which=False)
            return _reply(speech.WHAT_INSTEAD)
        open_ones = [each for each in topic.view.instances if each.id not in topic.rejected]
        if said.move is Move.ALL and open_ones:
            return self._settle(topic, open_ones, all_of_them=True)
        if said.move is Move.ANY and open_ones:
            visible = [each for each in open_ones if self._find_again(topic, each)]
            return self._settle(topic, (visible or open_ones)[:1])
        if topic.asked_which:
            return self._settle(topic, open_ones)  # it still does not say which
        meant = [each for each in open_ones if each.id in topic.meant]
        if meant and (topic.offered or said.move is Move.IT):
            return self._settle(topic, meant, all_of_them=not topic.offered)
        return _reply(speech.NOTHING_PENDING)

    def _interpret(self, text: str) -> tuple[Followup, Choice | None]:
        """The move, and the choice among the topic's things if it is one."""
        said, topic = read_followup(text), self.topic
        if said.move is not Move.WORDS or not said.words:
            return said, None
        noun, offered = (topic.noun, topic.offered) if topic else ("", False)
        if said.words.startswith("not ") and (choice := read_choice(said.words[4:], noun)):
            if read_command(said.words).kind is not Kind.FIND or "," not in said.words:
                return said, choice
            said = replace(said, words=said.words.partition(",")[2].strip())
        whole, command = read_choice(said.words, noun), read_command(said.words)
        only_agrees = said.agrees and not whole and command.kind is Kind.NOTHING
        if offered and (only_agrees or said.words.strip(" .!") == "right"):
            return replace(said, move=Move.YES), None
        choice = whole if whole and not whole.needs_model else None
        if not choice and command.kind is Kind.FIND and not command.others:
            if (move := read_followup(command.expression).move) in (Move.IT, Move.ALL, Move.ANY):
                return replace(said, move=move), None
            choice = read_choice(command.expression, noun)
        if topic and offered and not said.rejects and command.kind is Kind.FIND:
            named = choice.expression(noun) if choice else command.expression
            if _same_words(named, topic.instances(topic.meant)[0].label):
                return replace(said, move=Move.YES), None
        if choice and _stands_alone(choice, topic, said.rejects):
            choice = None
        # With no topic, the first word of "no parking sign" answers nothing.
        return (said if topic or choice else replace(said, words="")), choice

    def _new_request(self, query: Query) -> Answer:
        self.is_new_request = True
        answer = self._ask(query)
        command = None if query.raw or query.bare else read_command(query.text)
        if command and command.kind is Kind.REFUSAL:
            self.topic = None
        wanted = (command.expression, *command.others) if command and command.others else ()
        self.take_up(answer, tuple(each for each in wanted if each != answer.expression))
        return answer

    def take_up(self, answer: Answer, also_wanted: tuple[str, ...] = ()) -> None:
        """Make an engine's answer the topic. Small talk leaves the topic as it is."""
        if answer.outcome in (Outcome.REPLY, Outcome.ERROR):
            if self.topic and answer.reply != speech.NO_REQUEST:  # "yes" may now be about this
                self.topic = replace(self.topic, offered=False)
            return
        self._identities.name([*answer.instances, *answer.alternatives])
        found, which = (answer.outcome is each for each in (Outcome.FOUND, Outcome.AMBIGUOUS))
        shown = answer.instances if found or which else answer.alternatives
        self.topic = _Topic(
            Expression.parse(shown[0].label if shown else answer.expression).noun,
            View(self._scene.image, tuple(map(replace, shown))),
            meant=() if which else tuple(each.id for each in shown),
            offered=bool(shown) and not (found or which),
            asked_which=which,
            also_wanted=() if found else also_wanted,
        )

    def _pick(self, topic: _Topic, choice: Choice, excluding: bool = False) -> Answer:
        unwanted = set(topic.rejected)
        if choice.other or choice.landmark == "it":
            unwanted |= set(topic.meant)
        among_offered = len(topic.view.instances) > 1
        compares = among_offered or excluding or choice.landmark == "it"
        describes = choice.colours or (choice.names_noun and not choice.other)
        if choice.needs_model or (describes and not compares):
            return self._search(topic, choice, unwanted, excluding)
        if not among_offered:
            topic = self._with_its_kind(topic)
            if len(topic.view.instances) < 2 and not (unwanted or excluding):
                return self._search(topic, choice, unwanted)  # nothing to compare it with
        candidates, image, landmark = list(topic.view.instances), topic.view.image, None
        if choice.landmark:
            here = [self._find_again(topic, each) for each in candidates]
            if not all(here):  # the lost one may be the one that is meant
                return self._lost(topic)
            candidates, image = list(filter(None, here)), self._scene.image
            if choice.landmark == "it":
                marks = [each for each in candidates if each.id in topic.meant]
            else:
                marks = self._find(choice.landmark)
            if len(marks) != 1:
                return self._search(topic, choice, unwanted, excluding)
            landmark = marks[0]
            candidates = [each for each in candidates if each.id != landmark.id]
        if choice.other:
            candidates = [each for each in candidates if each.id not in topic.meant]
        in_3d = self._choose_in_3d(topic, choice, candidates, landmark)
        picked = {candidates[i].id for i in in_3d or choose(choice, candidates, image, landmark)}
        if not picked and (choice.colours or choice.relation == "on"):
            return self._search(topic, choice, unwanted, excluding)  # the model may see it
        return self._conclude(topic, choice, picked, unwanted, excluding)

    def _choose_in_3d(
        self, topic: _Topic, choice: Choice, candidates: list[Instance], landmark: Instance | None
    ) -> list[int]:
        if not self._scene.depth or choice.colours or choice.rank is not None:
            return []
        found = candidates if landmark else [self._find_again(topic, each) for each in candidates]
        if len(here := list(filter(None, found))) < len(found):
            return []
        marks = [landmark] if landmark else []
        return choose_in_3d(choice.expression(topic.noun), here, marks, self._scene.depth)

    def _conclude(
        self, topic: _Topic, choice: Choice, picked: set[int], unwanted: set[int], excluding: bool
    ) -> Answer:
        if excluding:
            picked = {each.id for each in topic.view.instances} - picked
        if chosen := topic.instances(list(picked - unwanted)):
            return self._settle(topic, chosen, all_of_them="ones" in choice.words)
        thing = (
            f"other {topic.noun}"
            if picked or choice.other or excluding
            else choice.expression(topic.noun)
        )
        self.topic = topic
        return _spoken(Answer(Outcome.ABSENT, expression=thing))

    def _search(
        self, topic: _Topic, choice: Choice, unwanted: set[int], excluding: bool = False
    ) -> Answer:
        """Have the model look for the choice's words."""
        answer = self._ask(Query(choice.expression(topic.noun), bare=True))
        self._identities.name([*answer.instances, *answer.alternatives])
        if answer.outcome in (Outcome.FOUND, Outcome.AMBIGUOUS):
            ids = {each.id for each in answer.instances}
            offered = ids & {each.id for each in topic.view.instances}
            if excluding or (offered and topic.asked_which):
                return self._conclude(topic, choice, offered, unwanted, excluding)
            topic = replace(topic, view=View(self._scene.image, tuple(answer.instances)))
            return self._conclude(topic, choice, ids, unwanted, excluding)
        answer.alternatives = [each for each in answer.alternatives if each.id not in unwanted]
        if topic.asked_which:  # the question stays open
            answer.alternatives = []
        elif answer.alternatives:
            self.take_up(answer, topic.also_wanted)
        else:
            self.topic = replace(topic, offered=False)
        return _spoken(answer)

    def _with_its_kind(self, topic: _Topic) -> _Topic:
        """The topic with every thing of its kind that is in view now."""
        known = [self._find_again(topic, each) for each in topic.view.instances]
        if not all(known):  # then any of those in view could be the one that was turned down
            return topic
        kind = {each.id: each for each in filter(None, known)}
        for place in ("", " on the left", " on the right"):  # some models give one mask a query
            if len(kind) < 2:
                found = self._find(f"the {topic.noun}{place}")
                self._identities.name(found)
                kind |= {
                    each.id: replace(each, label=f"the {topic.noun}")
                    for each in found
                    if each.id not in kind
                }
        return replace(topic, view=View(self._scene.image, tuple(kind.values())))

    def _settle(self, topic: _Topic, chosen: list[Instance], all_of_them: bool = False) -> Answer:
        """Answer with these very objects, as they are in the current frame."""
        here = list(filter(None, (self._find_again(topic, each) for each in chosen)))
        if len(here) < len(chosen):
            return self._lost(topic)
        self._identities.name(here)
        presence = max(0.5, *(each.score for each in topic.view.instances))
        answer = Answer(Outcome.FOUND, presence, expression=here[0].label, instances=here)
        if len(here) > 1 and not all_of_them:
            answer.outcome = Outcome.AMBIGUOUS
            answer.reply = speech.which_one(answer, describe(here, self._scene.image))
            self.take_up(answer, topic.also_wanted)
            return answer
        answer.reply = speech.spoken(answer) if len(here) == 1 else speech.HERE_THEY_ARE
        meant = tuple(each.id for each in here)
        self.topic = replace(topic, meant=meant, offered=False, asked_which=False, also_wanted=())
        if topic.also_wanted:
            rest = [self._ask(Query(thing, bare=True)) for thing in topic.also_wanted]
            self.take_up(answer := combine([answer, *rest]))
        return answer

    def _lost(self, topic: _Topic) -> Answer:
        """The topic stays, so that the same words work once it is back in view."""
        warning = "the view has changed, and the object that was meant was not found again"
        reply = speech.lost(topic.noun)
        return Answer(Outcome.UNCERTAIN, 0.5, reply, f"the {topic.noun}", warnings=[warning])

    def _find_again(self, topic: _Topic, instance: Instance) -> Instance | None:
        return self._identities.find_again(
            topic.view, instance, lambda: self._find(f"the {topic.noun}")
        )

    def _find(self, expression: str) -> list[Instance]:
        if expression not in self._found:
            answer = self._ask(Query(expression, bare=True))
            there = answer.outcome in (Outcome.FOUND, Outcome.AMBIGUOUS)
            self._found[expression] = answer.instances if there else []
        return self._found[expression]

    def _ask(self, query: Query) -> Answer:
        answer = self._engine.ask(self._scene, query, self.progress)
        if answer.outcome is Outcome.ERROR:
            raise SesameError(answer.error_msg, answer.error_code)
        return answer


def _stands_alone(choice: Choice, topic: _Topic | None, rejects: bool) -> bool:
    """Whether the words are a request of their own, and no choice among the topic's things."""
    is_open = topic is not None and (topic.asked_which or rejects)
    if choice.words[-1] == "orange" and len(choice.words) <= 2:  # the fruit
        return not (topic and topic.asked_which)
    if topic is None:
        return choice.needs_model or choice.landmark not in ("", "it")
    return choice.names_noun and not (is_open or choice.other or choice.landmark == "it")


def _same_words(one: str, other: str) -> bool:
    return len({re.sub(r"\W", "", speech.without_article(each)) for each in (one, other)}) == 1


def _reply(words: str) -> Answer:
    return Answer(Outcome.REPLY, reply=words)


def _spoken(answer: Answer) -> Answer:
    return replace(answer, reply=speech.spoken(answer))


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
        self.expire()
        _, conversation = self._open.pop(name, (0, Conversation(self._engine, self._identities)))
        answer = conversation.say(scene, query, progress)
        self._open[name] = time.monotonic(), conversation
        while len(self._open) > self.limit:
            self._open.popitem(last=False)
        return answer

    def expire(self) -> None:
        since = time.monotonic() - self.lifetime
        self._open = OrderedDict((name, it) for name, it in self._open.items() if it[0] > since)
