"""The index of `small`: a keyframe keeps its encoders' work, so a phrase is a matrix product."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch.nn.functional import normalize

from sesame_ros.engines.base import Scene
from sesame_ros.engines.cascade.description import MAX_ANCHORS
from sesame_ros.engines.cascade.engine import CascadeEngine
from sesame_ros.engines.cascade.grounder import TrainedGrounder
from sesame_ros.language.clauses import split_denial, split_part, split_relations
from sesame_ros.language.expression import Expression
from sesame_ros.memory.focus import focused
from sesame_ros.memory.index import Candidate, Index, logit
from sesame_ros.memory.keyframes import Features, Keyframe, quantised, restored
from sesame_ros.memory.places import overlap
from sesame_ros.models.namer.names import caption
from sesame_ros.models.namer.taught import NAMES_TRIED
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.boxes import distinct
from sesame_ros.models.regions.detectors import Detections, OpenProposals
from sesame_ros.models.regions.encoders import Regions
from sesame_ros.runtime.progress import Progress

_MOST_HINTS, _MOST_PEERS, _MOST_NAMES = 8, 3, 24
_ELSEWHERE = 0.1  # the chance for a hint, when the engine prefers another box
_LIKE_IT = -3.0  # a hint's logit, below which the speaker cannot have meant it
# On the open detector's scale, a sure detection by the other detector counts as a good box.
_DETECTED = -4.5, 3.3


class CascadeIndex(Index):
    """A verdict costs one crop: other views stand in for the grounder's closer looks."""

    least_hint, strong_hint = -4.5, -1.5
    most_hints, patience = _MOST_HINTS, 3

    def __init__(self, engine: CascadeEngine, grounder: TrainedGrounder) -> None:
        super().__init__(engine)
        self._grounder, self._witness, self._drawer = grounder, grounder.witness, engine.sam
        labels = self._witness.encoders.detector.labels
        self._labels = [self._witness.names.vocabulary.index(label) for label in labels]
        self.signature = f"cascade 1; {engine.name}; {grounder.matcher.encoders}; {labels}"

    def features(self, keyframe: Keyframe, progress: Progress) -> Features:
        view = self._grounder.nouns.view(self.engine.observe(keyframe.image), progress)
        found, proposals = view.regions.detections, view.regions.proposals
        return {
            "whole": view.whole.numpy(),
            "detected_boxes": found.boxes.numpy(),
            "detected_classes": found.classes.half().numpy(),
            "boxes": proposals.boxes.numpy(),
            "bias": proposals.bias.numpy(),
            **quantised("weights", proposals.weights.float().numpy()),
        }

    def _restore(self, keyframe: Keyframe) -> Scene:
        scene, kept = super()._restore(keyframe), keyframe.features
        assert kept
        regions = Regions(
            Detections(*(_tensor(kept[f"detected_{name}"]) for name in ("boxes", "classes"))),
            OpenProposals(
                _tensor(kept["boxes"]),
                _tensor(restored("weights", kept)).half(),
                _tensor(kept["bias"]),
            ),
        )
        scene.features["view"] = View(scene.image, regions, _tensor(kept["whole"]))
        return scene

    def hints(
        self, keyframes: Sequence[Keyframe], phrase: str, progress: Progress
    ) -> list[list[Candidate]]:
        progress.enter("shortlist")
        wanted = self._wanted(self._subject(phrase))
        return [self._hints(keyframe, *wanted) for keyframe in keyframes]

    def verify(
        self, keyframe: Keyframe, phrase: str, hint: Candidate, progress: Progress
    ) -> Candidate:
        progress.check()
        scene = self._focused(keyframe, phrase, hint)
        seen = self._grounder.see(scene, Expression.parse(phrase), progress)
        presence = min(seen.presence, 0.5) if seen.doubt else seen.presence
        for match in seen.matches:
            if overlap(box := np.array(match.box), hint.box) > 0.5:
                return Candidate(box, logit(presence * match.score))
        return Candidate(hint.box, logit(min(presence, _ELSEWHERE) if seen.matches else presence))

    def offers(
        self, keyframe: Keyframe, phrase: str, hint: Candidate, progress: Progress
    ) -> Iterable[str]:
        """None that say "on the left", which would mean nothing in a room."""
        if hint.logit < _LIKE_IT:
            return ()
        scene = self._focused(keyframe, "", hint)
        offers = self._grounder.offers(scene, Expression.parse(phrase), progress)
        return (each.phrase for each in offers if not Expression.parse(each.phrase).places)

    def mask(self, keyframe: Keyframe, phrase: str, box: np.ndarray) -> np.ndarray:
        scene = self._scene(keyframe)  # the drawer's features would not fit in a keyframe
        encoded = scene.once("sam", lambda: self._drawer.encode(scene.image))
        return self._drawer.draw(encoded, box.tolist())

    def _subject(self, phrase: str) -> Expression:
        """The words for what a detector should box: the jar, for "the lid of the jar"."""
        expression, taught = Expression.parse(phrase), self._grounder.nouns.taught
        expression = self._witness.respelled(taught.stand_ins(expression) if taught else expression)
        wanted = split_denial(expression)[0]
        return part[1] if (part := split_part(wanted)) else wanted

    def _focused(self, keyframe: Keyframe, phrase: str, hint: Candidate) -> Scene:
        """With a close look allowed only at the hint, and at what the words compare it with."""
        subject, scene = self._subject(phrase), self._scene(keyframe)
        places, anchors = split_relations(subject)
        others = self._hints(keyframe, *self._wanted(subject))[:_MOST_PEERS] if places else []
        for anchor in anchors[:MAX_ANCHORS]:
            others += self._hints(keyframe, *self._wanted(anchor.thing))[:1]
        view = scene.features["view"]
        detected = len(view.regions.detections.boxes)
        numbers = (each.region for each in (hint, *others))
        snapped = (it if it < detected else view.regions.snapped(it - detected) for it in numbers)
        regions = list(dict.fromkeys(snapped))
        narrow = self.engine.observe(scene.image)
        narrow.features["view"] = scene.once(f"focus {regions}", lambda: focused(view, regions))
        return narrow

    def _wanted(self, subject: Expression) -> tuple[np.ndarray, np.ndarray]:
        """(d, names): the noun with its adjectives, then its names; and the detector's labels."""
        names, encoders = self._witness.names, self._witness.encoders
        taught = self._grounder.nouns.taught
        if taught and (examples := taught.examples_of(subject.thing)):
            called = (examples.looks @ names.appearance_vectors.T).amax(0).topk(NAMES_TRIED)
            vectors = names.open_vectors[called.indices]
            vectors = torch.cat([normalize(vectors.mean(0, keepdim=True)), vectors])
            return vectors.T.numpy(), np.zeros(len(self._labels), np.float32)
        described = " ".join(subject.words[index] for index in subject.subject) or "object"
        noun = names.noun(subject.thing or described, encoders)
        kinds = names.open_vectors[noun.own]
        kinds = kinds[(kinds @ noun.open_vector).argsort(descending=True)[:_MOST_NAMES]]
        bare = noun.open_vector[None]
        first = bare if described == noun.text else encoders.open_text([caption(described)])
        labels = [index is not None and bool(noun.own[index]) for index in self._labels]
        return torch.cat([first, bare, kinds]).T.numpy(), np.array(labels, np.float32)

    def _hints(
        self, keyframe: Keyframe, vectors: np.ndarray, labels: np.ndarray
    ) -> list[Candidate]:
        """Never empty. Regions are numbered as in `Regions`: detections first."""
        kept = keyframe.features or {}
        logits = kept["weights"].astype(np.float32) @ vectors * kept["weights_scales"]
        proposed = (logits[:, 0] + logits[:, 1:].max(1)) / 2 + kept["bias"]
        detected = kept["detected_classes"].astype(np.float32) @ labels
        detected = np.where(detected > 0.3, _DETECTED[0] + _DETECTED[1] * detected, -np.inf)
        scores = np.concatenate([detected, proposed]).astype(np.float32)
        boxes = np.concatenate([kept["detected_boxes"], kept["boxes"]])
        best = np.flatnonzero(scores >= min(self.least_hint - 1, scores.max()))
        apart = distinct(_tensor(boxes[best]), _tensor(scores[best]), 0.3, _MOST_HINTS)
        return [Candidate(boxes[it], float(scores[it]), int(it)) for it in best[apart]]


def _tensor(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32)
