"""The index of `small`: a view keeps its encoders' work, so a phrase is a matrix product."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import normalize

from sesame_ros.engines.cascade.focus import focused
from sesame_ros.engines.cascade.nouns import NounFinder
from sesame_ros.engines.parts import Features, Hint, ViewIndex
from sesame_ros.engines.scene import Scene
from sesame_ros.language.expression import Expression
from sesame_ros.models.matcher.model import Matcher
from sesame_ros.models.namer.names import caption
from sesame_ros.models.namer.taught import NAMES_TRIED
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.boxes import distinct
from sesame_ros.models.regions.detectors import Detections, OpenProposals
from sesame_ros.models.regions.encoders import Regions
from sesame_ros.runtime.progress import Progress

_MOST_HINTS, _MOST_NAMES = 8, 24
# On the open detector's scale, a sure detection by the other detector counts as a good box.
_DETECTED = -4.5, 3.3


class TrainedIndex(ViewIndex):
    """A verdict costs one crop: other views stand in for the grounder's closer looks."""

    least_hint, strong_hint = -4.5, -1.5

    def __init__(self, nouns: NounFinder, matcher: Matcher) -> None:
        self._nouns, self._clue_finder = nouns, nouns.clue_finder
        labels = self._clue_finder.encoders.detector.labels
        self._labels = [self._clue_finder.names.vocabulary.index(label) for label in labels]
        self.signature = f"{matcher.encoders}; {labels}"

    def features(self, scene: Scene, progress: Progress) -> Features:
        view = self._nouns.view(scene, progress)
        found, proposals = view.regions.detections, view.regions.proposals
        return {
            "detected_boxes": found.boxes.numpy(),
            "detected_classes": found.classes.half().numpy(),
            "boxes": proposals.boxes.numpy(),
            "bias": proposals.bias.numpy(),
            **_quantised("weights", proposals.weights.float().numpy()),
        }

    def hints(self, views: Sequence[Features], expression: Expression) -> list[list[Hint]]:
        wanted = self._wanted(self._subject(expression))
        return [self._hints(kept, *wanted) for kept in views]

    def focused(self, scene: Scene, kept: Features, expression: Expression, hint: Hint) -> Scene:
        """With a close look allowed only at the hint, and at what it is said to bear."""
        borne = self._subject(expression).borne
        others = self._hints(kept, *self._wanted(borne))[:1] if borne and borne.thing else []
        view = scene.once("view", lambda: _restored(scene.image, kept))
        detected = len(view.regions.detections.boxes)
        numbers = (each.region for each in (hint, *others))
        snapped = (it if it < detected else view.regions.snapped(it - detected) for it in numbers)
        regions = list(dict.fromkeys(snapped))
        narrow = scene.once(f"focus {regions}", lambda: focused(view, regions))
        return Scene(scene.image, {"view": narrow})

    def _subject(self, expression: Expression) -> Expression:
        taught = self._nouns.taught
        expression = taught.stand_ins(expression) if taught else expression
        return self._clue_finder.respelled(expression)

    def _wanted(self, subject: Expression) -> tuple[np.ndarray, np.ndarray]:
        """(d, names): the noun with its adjectives, then its names; and the detector's labels."""
        names, encoders = self._clue_finder.names, self._clue_finder.encoders
        taught = self._nouns.taught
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

    def _hints(self, kept: Features, vectors: np.ndarray, labels: np.ndarray) -> list[Hint]:
        """Never empty. Regions are numbered as in `Regions`: detections first."""
        logits = kept["weights"].astype(np.float32) @ vectors * kept["weights_scales"]
        proposed = (logits[:, 0] + logits[:, 1:].max(1)) / 2 + kept["bias"]
        detected = kept["detected_classes"].astype(np.float32) @ labels
        detected = np.where(detected > 0.3, _DETECTED[0] + _DETECTED[1] * detected, -np.inf)
        scores = np.concatenate([detected, proposed]).astype(np.float32)
        boxes = np.concatenate([kept["detected_boxes"], kept["boxes"]])
        best = np.flatnonzero(scores >= min(self.least_hint - 1, scores.max()))
        apart = distinct(_tensor(boxes[best]), _tensor(scores[best]), 0.3, _MOST_HINTS)
        return [Hint(boxes[it], float(scores[it]), int(it)) for it in best[apart]]


def _tensor(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _quantised(name: str, rows: np.ndarray) -> Features:
    """(n, d) floats as a byte each, with a scale for each row."""
    scales = np.maximum(np.abs(rows).max(1, keepdims=True), 1e-12).astype(np.float32) / 127
    return {name: np.round(rows / scales).astype(np.int8), f"{name}_scales": scales}


def _restored(image: np.ndarray, kept: Features) -> View:
    weights = _tensor(kept["weights"] * kept["weights_scales"]).half()
    regions = Regions(
        Detections(*(_tensor(kept[f"detected_{name}"]) for name in ("boxes", "classes"))),
        OpenProposals(_tensor(kept["boxes"]), weights, _tensor(kept["bias"])),
    )
    return View(image, regions)
