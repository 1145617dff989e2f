"""The frozen encoders behind the cascade, and the candidate regions that they offer."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

from sesame_ros.language.expression import Expression
from sesame_ros.models.regions.appearance import AppearanceEncoder, colour_shares
from sesame_ros.models.regions.boxes import box_area, box_iou, distinct
from sesame_ros.models.regions.detectors import Detections, Detector, OpenDetector, OpenProposals
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.towers import side_by_side

DETECTED_CANDIDATES = 6
# How many of the open detector's boxes, and their least logit. A noun outside the other detector's
# classes has no other source of boxes, so it gets more.
OPEN_CANDIDATES, UNTAUGHT_CANDIDATES = (3, -4.0), (5, -5.5)


@dataclass
class EncoderConfig:
    detector: str = "facebook/detr-resnet-50"
    detector_size: int = 480
    open_detector: str = "google/owlvit-base-patch32"
    appearance: str = "google/siglip-base-patch16-224"


@dataclass
class Regions:
    """What the encoders know about one frame. Regions are numbered detections first."""

    detections: Detections
    proposals: OpenProposals
    looks: MutableMapping[int, tuple[torch.Tensor, torch.Tensor]] = field(default_factory=dict)

    @property
    def boxes(self) -> torch.Tensor:
        return torch.cat([self.detections.boxes, self.proposals.boxes])

    def snapped(self, proposal: int) -> int:
        """A proposal's region: the detection with much the same box, else its own."""
        overlap = box_iou(self.proposals.boxes[[proposal]], self.detections.boxes)[0]
        return int(overlap.argmax()) if (overlap > 0.6).any() else proposal + len(overlap)


class PhraseCache:
    """Embeds each phrase once, and forgets the least recently used beyond `capacity`."""

    def __init__(
        self, embed: Callable[[list[str]], torch.Tensor], capacity: int, runtime: Runtime
    ) -> None:
        self._embed, self._capacity, self._runtime = embed, capacity, runtime
        self.known: OrderedDict[str, torch.Tensor] = OrderedDict()
        self.pinned: dict[str, torch.Tensor] = {}  # never forgotten

    def __call__(self, phrases: Sequence[str]) -> torch.Tensor:
        # One at a time: a batch's shape changes the rounding, and answers must not depend on
        # which queries came before.
        passing = [phrase for phrase in dict.fromkeys(phrases) if phrase not in self.pinned]
        due = [phrase for phrase in passing if phrase not in self.known]
        embedded = side_by_side(self._runtime, lambda it: self._embed([it])[0].half(), due)
        self.known.update(zip(due, embedded, strict=True))
        for phrase in passing:
            self.known.move_to_end(phrase)
        vectors = torch.stack(
            [(self.pinned if each in self.pinned else self.known)[each].float() for each in phrases]
        )
        while len(self.known) > self._capacity:
            self.known.popitem(last=False)
        return vectors

    def kept(self, phrases: Sequence[str]) -> torch.Tensor:
        """For phrases of our own, which are worth remembering for good."""
        vectors = self(phrases)
        self.pinned.update(zip(phrases, vectors.half(), strict=True))
        return vectors


class RegionEncoders:
    def __init__(self, config: EncoderConfig, runtime: Runtime, phrases_kept: int = 4096) -> None:
        self._runtime = runtime
        self.detector = Detector(config.detector, runtime, config.detector_size)
        self.open_detector = OpenDetector(config.open_detector, runtime)
        self.appearance = AppearanceEncoder(config.appearance, runtime)
        self.open_text = PhraseCache(self.open_detector.embed, phrases_kept, runtime)
        self.appearance_text = PhraseCache(self.appearance.embed, phrases_kept, runtime)
        # A GPU waits once a batch. A CPU gains little, and a batch's shape changes the rounding.
        on_a_cpu = 2 * torch.get_num_threads() if runtime.backend == "onnxruntime" else 1
        self._crops_at_once = 32 if runtime.device.type == "cuda" else on_a_cpu

    def regions(self, image: np.ndarray) -> Regions:
        """At once, so that one detector multiplies while the other's picture is prepared."""
        looks: list[Callable[[np.ndarray], Any]] = [self.open_detector, self.detector]
        proposals, detections = side_by_side(self._runtime, lambda look: look(image), looks)
        return Regions(detections, proposals)

    @cached_property
    def label_vectors(self) -> torch.Tensor:
        return self.open_detector.embed(self.detector.labels)

    def pieces(self, word: str) -> int:
        """The fewest tokens that either encoder cuts a word into. A common word is one."""
        return min(each.tokens.pieces(word) for each in (self.open_detector, self.appearance))

    def label_affinity(self, phrases: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """Which detector labels each phrase may mean, (k, labels), and how closely, (k,)."""
        similarity = self.open_text(phrases) @ self.label_vectors.T
        return (similarity * 25).softmax(1), similarity.amax(1)

    def candidates(self, frame: Regions, expression: Expression, caption: str = "") -> list[int]:
        """The few regions worth a close look for this expression. Never empty.

        `caption` is how to ask the open detector for an untaught noun.
        """
        found = frame.detections
        words = [word for word in expression.words if expression.is_content(word)]
        affinity, _ = self.label_affinity([expression.noun, *words])
        affinity[1:] *= 0.5
        relevance = (affinity @ found.classes.T).amax(0)
        prior = found.classes.amax(1) * box_area(found.boxes).sqrt() * (0.25 + relevance)
        prior += 0.15 * relevance
        chosen = prior.argsort(descending=True, stable=True)[:DETECTED_CANDIDATES].tolist()

        phrases = self.open_text([caption or expression.noun, expression.appearance])
        logits = frame.proposals.logits(phrases).amax(0)
        count, least = UNTAUGHT_CANDIDATES if caption else OPEN_CANDIDATES
        for index in distinct(frame.proposals.boxes, logits, 0.4, count):
            if chosen and logits[index] < least:
                break
            if (region := frame.snapped(index)) not in chosen:
                chosen.append(region)
        return chosen

    def look_at(
        self,
        frame: Regions,
        image: np.ndarray,
        regions: Sequence[int],
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """Fill in `frame.looks` for the regions that lack it. `check` may stop it early."""
        due = [region for region in dict.fromkeys(regions) if region not in frame.looks]
        for start in range(0, len(due), self._crops_at_once):
            check()
            batch = due[start : start + self._crops_at_once]
            boxes = frame.boxes[batch]
            vectors = self.appearance.embed_crops(image, boxes).half()
            for region, box, vector in zip(batch, boxes, vectors, strict=True):
                frame.looks[region] = vector, colour_shares(image, box)
