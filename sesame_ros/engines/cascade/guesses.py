"""Names for all that is in view, from the detectors alone. It costs no crop, and is often wrong."""

from __future__ import annotations

import torch

from sesame_ros.engines.cascade.offers import is_telling
from sesame_ros.engines.parts import Offer
from sesame_ros.models.namer.clues import ClueFinder
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.boxes import box_area, distinct

MOST_GUESSES = 24
_LEAST_LOGIT, _LEAST_DETECTED = -3.2, 0.8


def guesses(view: View, clue_finder: ClueFinder) -> list[Offer]:
    names, found, proposals = clue_finder.names, view.regions.detections, view.regions.proposals
    vocabulary, labels = names.vocabulary, clue_finder.encoders.detector.labels
    ranked = proposals.logits(names.open_vectors).topk(4, 0)  # of (names, proposals)
    sureness = ranked.values[0] + box_area(proposals.boxes).clamp(min=1e-4).log() / 3
    listed = [
        Offer(labels[int(classes.argmax())], box.tolist())
        for box, classes in zip(found.boxes, found.classes, strict=True)
        if classes.max() >= _LEAST_DETECTED
    ]
    for index in distinct(proposals.boxes, sureness, 0.4, MOST_GUESSES):
        tried = (vocabulary.names[vocabulary.thing_of[it]] for it in ranked.indices[:, index])
        name = next((it for it in tried if is_telling(it, vocabulary)), "")
        if name and ranked.values[0, index] >= _LEAST_LOGIT:
            listed.append(Offer(name, view.regions.boxes[view.regions.snapped(index)].tolist()))
    return sorted(listed, key=lambda offer: -float(box_area(torch.tensor(offer.box))))
