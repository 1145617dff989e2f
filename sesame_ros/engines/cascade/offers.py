"""Say: the object that a false expression probably meant, and ways to describe it."""

from __future__ import annotations

from collections.abc import Iterator

import torch

from sesame_ros.engines.cascade.description import Describer
from sesame_ros.engines.cascade.nouns import NounFinder
from sesame_ros.engines.parts import Offer
from sesame_ros.language.expression import COLOUR_OF, COLOURS, Expression
from sesame_ros.language.vocabulary import Vocabulary
from sesame_ros.models.namer.view import View
from sesame_ros.runtime.progress import Progress

MIN_INTENDED = 0.2
MIN_RELATED = 0.86  # closeness of two nouns, when nothing else ties the query to the object
MOST_KINDS = 40  # a name with more, such as "food", says too little
_TOO_WIDE = frozenset(
    "utensil animal pack drink snack dish cookware appliance device seat screen".split()
)


def is_telling(name: str, vocabulary: Vocabulary) -> bool:
    if not name or name in _TOO_WIDE or vocabulary.is_a(name, "parts"):
        return False
    is_container = vocabulary.index(name) in vocabulary.groups["package"]
    return is_container or len(vocabulary.kin(name).narrower) <= MOST_KINDS


class Offerer:
    def __init__(
        self, nouns: NounFinder, describer: Describer, view: View, progress: Progress
    ) -> None:
        self._nouns, self._describer, self._view, self._progress = nouns, describer, view, progress
        self._clue_finder, self._vocabulary = nouns.clue_finder, nouns.clue_finder.names.vocabulary

    def instead_of(self, asked: Expression) -> Iterator[Offer]:
        """Those closest to the speaker's words first."""
        for view, region, name in self._meant(asked):
            box = view.regions.boxes[region].tolist()
            for phrase in dict.fromkeys(self._phrases(view, region, name, asked)):
                yield Offer(phrase, box)

    def _meant(self, asked: Expression) -> Iterator[tuple[View, int, str]]:
        """A region, and what to call it."""
        find, view, progress = self._nouns.find, self._view, self._progress
        scored = find(view, asked.thing, progress) if asked.thing else None
        if scored and not scored.noun:  # a taught object: offer what is most like it
            region = scored.regions[scored.best]
            yield from ((view, region, name) for name in self._names(view, region)[:1])
            return
        kind = scored
        if scored and scored.noun and scored.presence < 0.5:
            noun = scored.noun
            wider = noun.kin.head or ("package" if noun.printed and noun.own.any() else "")
            kind = find(view, wider, progress, again=False) if wider else None
        if kind and kind.presence >= 0.5:  # one of its kind is there
            view, region = kind.view, kind.regions[kind.best]
            if not asked.says_only_the_noun:
                described = self._describer.describe(self._view, asked, kind, progress)
                choice = self._nouns.scorers["choice"].judge(described.clues).softmax(0)
                likely = described.is_noun.sqrt() * (described.intended + 0.3 * choice)
                region = described.regions[int(likely.argmax())]
            names = (
                [asked.thing]
                if kind is scored
                else self._names(view, region, kind.noun.text if kind.noun else "")
            )
            yield from ((view, region, name) for name in names)
            return
        described = self._describer.describe(view, asked, None, progress)
        intended, index = described.intended.max(0)
        region = described.regions[int(index)]
        is_tied = any(role.is_place or role.is_link for role in asked.roles) or not asked.thing
        if scored and not (is_tied and intended >= MIN_INTENDED):
            # With only its noun to go on, the object must be one that could be taken for it.
            for each, number in ((view, region), (scored.view, scored.regions[scored.best])):
                if names := [n for n in self._names(each, number) if self._related(n, asked.thing)]:
                    yield each, number, names[0]
                    return
            is_tied = bool(asked.colours)
        if is_tied and intended >= MIN_INTENDED:
            yield from ((view, region, name) for name in self._names(view, region))

    def _related(self, one: str, other: str) -> bool:
        names, encoders = self._clue_finder.names, self._clue_finder.encoders
        vectors = encoders.open_text([one, other])
        kins = [names.vocabulary.kin(each) for each in (one, other)]
        common = set(kins[0].broader) & set(kins[1].broader)
        is_kin = any(len(self._vocabulary.kinds_of([kind])) <= MOST_KINDS for kind in common)
        return is_kin or bool(vectors[0] @ vectors[1] >= MIN_RELATED)

    def _names(self, view: View, region: int, head: str = "") -> list[str]:
        """At most two names that the namer would accept for the region, the more telling first."""
        clue_finder, vocabulary = self._clue_finder, self._vocabulary
        named, alike = clue_finder.name_scores(view, [region])
        scores = (alike + 2 * named)[0]
        if head:
            idioms = [i for i, name in enumerate(vocabulary.names) if name.endswith(f" {head}")]
            is_such = clue_finder.names.kinds_of(head) | clue_finder.names.mask(
                idioms
            )  # "trash can" too
            scores = scores.where(is_such, -torch.inf)
        best = [vocabulary.thing_of[index] for index in scores.topk(4).indices.tolist()]
        tried = [vocabulary.names[thing] for thing in dict.fromkeys(best)]
        tried += [vocabulary.kin(tried[0]).head, head]
        if region < len(view.regions.detections.boxes) and not head:
            label = clue_finder.encoders.detector.labels[
                int(view.regions.detections.classes[region].argmax())
            ]
            if label == "person":  # a guess at age or sex helps nobody
                return [label]
            tried.append(label)
        container = vocabulary.kin(tried[0]).head or tried[0]
        if vocabulary.is_a(container, "package"):
            words = (word for line in clue_finder.read(view, region)[:2] for word in line.split())
            known = [
                w
                for w in words
                if len(w) > 3 and w.isalpha() and clue_finder.encoders.pieces(w) == 1
            ]
            tried += [f"{container} of {word}" for word in known[:1]]
        chances = {}
        for name in (each for each in dict.fromkeys(tried) if is_telling(each, vocabulary)):
            noun = clue_finder.names.noun(name, clue_finder.encoders)
            chances[name] = self._nouns.judge(view, noun, [region], self._progress).presence
        sure = [name for name, chance in chances.items() if chance >= 0.6]
        return sorted(sure, key=lambda name: -chances[name] - 0.15 * (" of " in name))[:2]

    def _phrases(self, view: View, region: int, name: str, asked: Expression) -> Iterator[str]:
        """With its true colour first, if the words gave it one."""
        colour = COLOURS[int(self._describer.colour_scores(view, [region])[0].argmax())]
        is_person = self._vocabulary.is_a(name, "person")
        said = {COLOUR_OF[word] for word in asked.words if word in COLOUR_OF}
        # "No soup can. Did you mean the can?" would not help.
        is_wider = name == self._vocabulary.kin(asked.thing).head
        if (is_wider or said) and (colour not in said or name != asked.thing):
            yield f"the {name} in {colour}" if is_person else f"the {colour} {name}"
        if not is_wider:
            yield f"the {name}"
