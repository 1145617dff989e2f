"""One utterance, in the light of what the last turns were about."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sesame_ros.answer import Answer, Instance, Outcome, Query, Reason
from sesame_ros.conversation.candidates import Candidates
from sesame_ros.engines.base import Engine
from sesame_ros.engines.scene import Scene
from sesame_ros.language import speech
from sesame_ros.language.expression import COLOUR_OF, Expression
from sesame_ros.language.parser import parse
from sesame_ros.language.referents import with_noun
from sesame_ros.language.request import Referent, Request
from sesame_ros.language.tags import Act
from sesame_ros.language.text import singular_of, split_words
from sesame_ros.language.vocabulary import key_of, shipped
from sesame_ros.objects.identities import Identities, View
from sesame_ros.reasoning.answers import Answerer, combine, needs_no_look
from sesame_ros.reasoning.evaluator import Evaluator
from sesame_ros.reasoning.things import Thing
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.geometry import locate

_MOST_REJECTED = 16


@dataclass(frozen=True)
class Topic:
    noun: str  # empty if the things are of several kinds
    view: View  # the candidates, as they stood when they were put to the person
    meant: tuple[int, ...] = ()  # ids of what "it" is: the offer, or what was found
    offered: bool = False  # "Did you mean...?" is open
    asked_which: bool = False  # "Which one?" is open
    pending: Request | None = None  # what is left of the request that asked it

    def instances(self, ids: Sequence[int]) -> list[Instance]:
        return [each for each in self.view.instances if each.id in ids]


@dataclass(frozen=True)
class State:
    """All that a conversation keeps between turns."""

    topic: Topic | None = None
    rejected: tuple[tuple[View, Instance], ...] = ()
    reasons: tuple[Reason, ...] = ()  # of the last answer that had any


class Turn:
    """It leaves what the next one needs in `state`."""

    def __init__(
        self,
        engine: Engine,
        scene: Scene,
        query: Query,
        progress: Progress,
        identities: Identities,
        state: State,
    ) -> None:
        self._engine, self._scene, self._query = engine, scene, query
        self._progress, self._identities = progress, identities
        self._finder = engine.finder(scene, query, progress)
        self._plain = Evaluator(self._finder, engine.thresholds)
        self.state, self.is_new_request = state, False
        identities.look_at(scene.image)

    def respond(self) -> Answer:
        answer = self._respond(self._understood())
        if answer.reasons:
            self.state = replace(self.state, reasons=tuple(answer.reasons))
        return answer

    def _understood(self) -> Request:
        """Two words are read by the open question: "right", and "orange"."""
        topic, query = self.state.topic, self._query
        said = [word for word in split_words(query.text) if word.isalpha()]
        if topic and not (query.raw or query.bare) and 0 < len(said) <= 2:
            if topic.asked_which and (said[-1] == "right" or said[-1] in COLOUR_OF):
                return parse(f"the {said[-1]} one") if said[:-1] in ([], ["the"]) else parse(query)
            if topic.offered and said == ["right"]:
                return parse("yes")
        return self._engine.parse(query)

    def _respond(self, request: Request) -> Answer:
        if self._query.raw or self._query.bare:
            return self._new_request(request)
        if request.act is Act.WHY:
            reasons = self.state.reasons
            return Answer(Outcome.REPLY, reply=speech.explained(reasons), reasons=[*reasons])
        if request.act is Act.REFUSAL:
            self._set(None)
        if request.rejects and (topic := self.state.topic):
            refused = [(topic.view, each) for each in topic.instances(topic.meant)]
            rejected = (*self.state.rejected, *refused)[-_MOST_REJECTED:]
            self.state = replace(self.state, rejected=rejected)
            self._set(replace(topic, offered=False))
        if (topic := self.state.topic) and not request.unparsed:
            if request.act in (Act.YES, Act.NO, Act.ANY):
                return self._answered(topic, request)
            if len(request.wanted) == 1 and (answer := self._follow_up(topic, request)):
                return answer
        return needs_no_look(request) or self._new_request(request)

    def _answered(self, topic: Topic, request: Request) -> Answer:
        if request.act is Act.NO:
            self._set(replace(topic, asked_which=False))
            return Answer(Outcome.REPLY, reply=speech.WHAT_INSTEAD)
        refused = {each.id for _, each in self.state.rejected}
        left = [each for each in topic.view.instances if each.id not in refused]
        if request.act is Act.ANY and left:
            visible = [each for each in left if self._find_again(topic, each)]
            return self._hand_over(topic, (visible or left)[:1], request)
        if topic.asked_which:  # it still does not say which
            return self._choose(
                topic, parse(Query(f"the {topic.noun or 'one'}")).wanted[0], request
            )
        if topic.offered:
            return self._hand_over(topic, topic.instances(topic.meant), request)
        return Answer(Outcome.REPLY, reply=speech.NOTHING_PENDING)

    def _follow_up(self, topic: Topic, request: Request) -> Answer | None:
        """None if the words are a request of their own."""
        [said], meant = request.wanted, topic.instances(topic.meant)
        is_offer = bool(meant) and said.looks.key == Expression.parse(meant[0].label).key
        if request.act is not Act.FIND:  # a question about "it", or about "the left one"
            return None
        if said.is_it and not (said.count or said.rank or (said.is_plural and topic.asked_which)):
            if topic.asked_which or not meant or request.rejects:
                return self._answered(
                    topic, replace(request, act=Act.NO if request.rejects else Act.YES)
                )
            return self._hand_over(topic, meant, request) if not self._is_refused(meant) else None
        if topic.offered and is_offer and not (said.rank or said.relations or said.denied):
            return self._hand_over(topic, meant, request)
        narrows = said.rank or said.relations or said.denied or said.is_plural or said.count
        is_repeated = topic.noun and said.noun and said.looks.says_only_the_noun and not narrows
        if is_repeated and not (said.is_other or request.rejects):
            return None  # "the mug" again is about what is in view now
        is_open = topic.asked_which or said.is_other or request.rejects
        if said.noun and not (is_open and key_of(said.noun) == key_of(topic.noun)):
            return self._choose_by_label(topic, said, request)
        return self._choose(topic, said, request)

    def _choose_by_label(self, topic: Topic, said: Referent, request: Request) -> Answer | None:
        """ "That bottle", after a list of what is in view."""
        if topic.noun:
            return None
        named = [it for it in topic.view.instances if _is_kin(_noun_of(it), said.noun)]
        if not named:
            return None
        view, noun = View(topic.view.image, tuple(named)), singular_of(said.noun)
        return self._choose(Topic(noun, view, asked_which=True), said, request)

    def _choose(self, topic: Topic, said: Referent, request: Request) -> Answer:
        """Among the candidates while there are several; else among all of their kind in view."""
        noun, stored = topic.noun or "thing", topic.view.instances
        referent, here = with_noun(said.words, noun), [self._find_again(topic, it) for it in stored]
        needs_the_present = referent.relations or len(stored) < 2
        speaks_of_it = referent.is_other or any(it.anchor.is_it for it in referent.relations)
        if not all(here) and (speaks_of_it or (needs_the_present and topic.asked_which)):
            return self._lost(topic)  # the lost one may be the one that is meant
        if len(stored) > 1 and (all(here) or not needs_the_present):
            shown, depth = (filter(None, here), self._scene.depth) if all(here) else (stored, None)
            things = [Thing.of(each, depth) for each in shown]
            image = self._scene.image if all(here) else topic.view.image
            finder = Candidates(noun, things, image, self._finder if all(here) else None)
            refused = {each.id for _, each in self.state.rejected}
            meant = [thing for thing in things if thing.instance.id in topic.meant]
            among = Evaluator(
                finder, self._engine.thresholds, meant, lambda it, _: it.instance.id in refused
            )
            answer = Answerer(among).thing(referent)
            ids = [each.id for each in answer.instances]
            if answer.outcome is Outcome.FOUND and all(ids):
                chosen = [it for id_ in ids for it in topic.instances([id_])]
                return self._hand_over(topic, chosen, request, answer.reasons)
            if answer.outcome is Outcome.AMBIGUOUS and not all(here):
                return self._lost(topic)
            if answer.outcome is Outcome.AMBIGUOUS:
                self.take_up(answer, topic.pending)
                return answer
            if topic.asked_which:  # the question stays open
                statement = (
                    answer.reply.rpartition(". ")[0] + "." if answer.alternatives else answer.reply
                )
                return replace(answer, reply=statement, instances=[], alternatives=[])
        answer = Answerer(self._evaluator()).request(replace(request, wanted=(referent,)))
        if answer.outcome is Outcome.FOUND or answer.instances or answer.alternatives:
            self.take_up(answer, topic.pending)
        return answer

    def _hand_over(
        self, topic: Topic, chosen: list[Instance], request: Request, reasons: Sequence[Reason] = ()
    ) -> Answer:
        """Answer with these very objects, as they are in the current frame."""
        found = list(filter(None, (self._find_again(topic, each) for each in chosen)))
        if len(found) < len(chosen):
            return self._lost(topic)
        label, presence = found[0].label, min(each.score for each in found)
        reply = speech.HERE_THEY_ARE if found[1:] else speech.Voice().finds(label, False)
        answer = Answer(Outcome.FOUND, presence, reply, label, found)
        answer.reasons = [*reasons] or [Reason(it.label, it.score, it.bbox) for it in found]
        meant = tuple(each.id for each in found)
        self._set(replace(topic, meant=meant, offered=False, asked_which=False, pending=None))
        answerer, pending = Answerer(self._evaluator()), topic.pending
        if pending and pending.wanted:  # the rest of "the mug and the book"
            self.take_up(answer := combine([answer, *map(answerer.thing, pending.wanted)]), None)
        if pending:
            destination, grip = (
                request.destination or pending.destination,
                request.grip or pending.grip,
            )
            request = replace(pending, destination=destination, grip=grip)
        return answerer.finish(request, answer)

    def _new_request(self, request: Request) -> Answer:
        self.is_new_request, topic = True, self.state.topic
        if topic and topic.noun and request.act not in (Act.FIND, Act.WHAT):
            wanted = tuple(
                it if it.is_it else with_noun(it.words, topic.noun) for it in request.wanted
            )
            claim = request.claim and with_noun(request.claim.words, topic.noun)
            request = replace(request, wanted=wanted, claim=claim)
        answer = self._engine.obey(
            self._scene, self._query, request, self._evaluator(), self._progress
        )
        rest = tuple(each for each in request.wanted if str(each) != answer.expression)
        is_several = len(request.wanted) > 1
        self.take_up(answer, replace(request, wanted=rest if is_several else ()))
        return answer

    def take_up(self, answer: Answer, pending: Request | None) -> None:
        """Make an answer the topic. A reply with no instances leaves it as it is."""
        topic = self.state.topic
        if answer.outcome in (Outcome.REPLY, Outcome.ERROR) and not answer.instances:
            self._set(replace(topic, offered=False) if topic else None)  # "yes" may be about this
            return
        if depth := self._scene.depth:  # seen from another side, an object is known by its place
            locate(answer, depth.metres, depth.camera, depth.up)
        self._identities.name([*answer.instances, *answer.alternatives])
        is_shown = answer.outcome in (Outcome.FOUND, Outcome.AMBIGUOUS, Outcome.REPLY)
        shown, which = (
            answer.instances if is_shown else answer.alternatives,
            answer.outcome is Outcome.AMBIGUOUS,
        )
        nouns = {_noun_of(each) for each in shown} or {Expression.parse(answer.expression).named}
        self._set(
            Topic(
                singular_of(nouns.pop()) if len(nouns) == 1 else "",
                View(self._scene.image, tuple(map(replace, shown))),
                meant=() if which else tuple(each.id for each in shown),
                offered=bool(shown) and not is_shown,
                asked_which=which,
                pending=None if answer.outcome is Outcome.FOUND else pending,
            )
        )

    def _set(self, topic: Topic | None) -> None:
        self.state = replace(self.state, topic=topic)

    def _evaluator(self) -> Evaluator:
        """Of the whole frame, knowing what "it" is and what was turned down."""
        topic = self.state.topic
        again = (
            [self._find_again(topic, it) for it in topic.instances(topic.meant)] if topic else []
        )
        meant = [Thing.of(each, self._scene.depth) for each in again if each]
        return Evaluator(self._finder, self._engine.thresholds, meant, self._is_rejected)

    def _is_refused(self, instances: Sequence[Instance]) -> bool:
        return any(it.id == refused.id for it in instances for _, refused in self.state.rejected)

    def _is_rejected(self, thing: Thing, noun: str) -> bool:
        """What was refused as "the pillow" may still be asked for as "the bed"."""
        for view, refused in self.state.rejected:
            if not noun or _is_kin(_noun_of(refused), noun):
                again = self._identities.find_again(view, refused, lambda: [thing.instance])
                if again and thing.is_same(Thing.of(again)):
                    return True
        return False

    def _find_again(self, topic: Topic, instance: Instance) -> Instance | None:
        def search() -> list[Instance]:
            found = self._plain.find(Expression.parse(f"the {_noun_of(instance) or 'thing'}"))
            return [it.instance for it in found.things] if self._plain.is_sure(found) else []

        return self._identities.find_again(topic.view, instance, search)

    def _lost(self, topic: Topic) -> Answer:
        """The topic stays, so that the same words work once it is back in view."""
        noun = topic.noun or "thing"
        warning = "the view has changed, and the object that was meant was not found again"
        return Answer(Outcome.UNCERTAIN, 0.5, speech.lost(noun), f"the {noun}", warnings=[warning])


def _noun_of(instance: Instance) -> str:
    return Expression.parse(instance.label).named


def _is_kin(one: str, other: str) -> bool:
    vocabulary = shipped()
    is_one = key_of(one)[-1:] == key_of(other)[-1:]
    return not one or is_one or vocabulary.is_a(one, other) or vocabulary.is_a(other, one)
