"""What the frozen encoders say about each word of an expression in each candidate region.

The matcher sees scores and geometry, and little of the raw embeddings. That is why a few
thousand expressions can train it, and why it carries over to words that it never met.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from sesame_ros.language.expression import COLOURS, Expression
from sesame_ros.models.matcher.reading import WORD_LISTS, Reading, WordLists
from sesame_ros.models.regions.boxes import box_area, box_iou
from sesame_ros.models.regions.encoders import RegionEncoders, Regions

MAX_WORDS = 24
GRAMMAR = WORD_LISTS.tokens


class PhraseScores(NamedTuple):
    """The columns of evidence for one phrase in one region. Their order is part of the weights."""

    like_beyond_usual: torch.Tensor  # the crop's likeness to it, less an average crop's
    like_beyond_rivals: torch.Tensor  # less its likeness to the best common words
    like_beyond_others: torch.Tensor  # less the best region's
    here: torch.Tensor  # the open detector's logit at this box
    here_beyond_others: torch.Tensor
    within: torch.Tensor  # its best logit inside this box
    anywhere: torch.Tensor
    here_beyond_labels: torch.Tensor
    detected_here: torch.Tensor  # the detector's probability of the label nearest to the phrase
    detected_anywhere: torch.Tensor
    label_closeness: torch.Tensor
    other_across: torch.Tensor  # from here to where else the phrase is
    other_down: torch.Tensor
    other_gap: torch.Tensor
    other_logit: torch.Tensor
    colour_above: torch.Tensor  # share of the phrase's colours in the upper half
    colour_below: torch.Tensor
    colour_beyond_others: torch.Tensor
    hue_beyond_mean: torch.Tensor  # the crop's likeness to the colour's name
    hue_beyond_best: torch.Tensor


class Layout(NamedTuple):
    """The columns of a region's place. Peers are the detections of its own class."""

    confidence: torch.Tensor
    is_detected: torch.Tensor
    peers_above: torch.Tensor
    peers_below: torch.Tensor
    peers_larger: torch.Tensor
    peers_both_sides: torch.Tensor
    peers_left_less_right: torch.Tensor
    across: torch.Tensor
    cut_right_less_left: torch.Tensor
    off_centre: torch.Tensor
    down: torch.Tensor
    bottom: torch.Tensor
    log_area: torch.Tensor
    width: torch.Tensor
    height: torch.Tensor


_score, _place = PhraseScores._fields.index, Layout._fields.index
PHRASE_SCORES, LAYOUT = len(PhraseScores._fields), len(Layout._fields)
LIKENESS = slice(_score("like_beyond_usual"), _score("like_beyond_others"))
TRUST = [_place("confidence"), _place("is_detected"), _place("log_area")]
# Columns that augmentation rewrites.
DETECTOR_MATCH = slice(_score("detected_here"), _score("label_closeness"))
DETECTOR_CLOSENESS, SIDEWAYS = _score("label_closeness"), _score("other_across")
LAYOUT_DETECTED = slice(_place("confidence"), _place("across"))
LAYOUT_SIDEWAYS = [*map(_place, ("peers_left_less_right", "across", "cut_right_less_left"))]


@dataclass
class Lexicon:
    """Common words, embedded once. They are the yardstick for how well another phrase fits."""

    words: list[str]
    open_vectors: torch.Tensor
    appearance_vectors: torch.Tensor
    mean_crop: torch.Tensor
    lists: WordLists = WORD_LISTS

    def read(self, expression: Expression) -> Reading:
        return Reading(expression.words[:MAX_WORDS], lists=self.lists)

    def pin(self, encoders: RegionEncoders) -> None:
        encoders.open_text.pinned = dict(zip(self.words, self.open_vectors, strict=True))
        encoders.appearance_text.pinned = dict(
            zip(self.words, self.appearance_vectors, strict=True)
        )


@dataclass
class Evidence:
    """One expression against r regions. With a leading batch axis, padded with zeros."""

    grammar: torch.Tensor  # (words,) index into GRAMMAR
    roles: torch.Tensor  # (words, 2): in the subject, its last word
    meanings: torch.Tensor  # (words, d) embeddings of content words
    words: torch.Tensor  # (r, words, 2, PHRASE_SCORES): the word, and the run that it stands in
    whole: torch.Tensor  # (r, 2, PHRASE_SCORES): the noun, and the whole appearance
    layout: torch.Tensor  # (r, LAYOUT)
    boxes: torch.Tensor  # (r, 4)
    real: torch.Tensor  # (r,) bool: not padding


def gather(
    encoders: RegionEncoders,
    lexicon: Lexicon,
    frame: Regions,
    expression: Expression,
    regions: Sequence[int],
) -> Evidence:
    """`regions` must have been looked at."""
    expression = reading = lexicon.read(expression)
    words, phrases = reading.words, reading.phrases
    scores = _score_phrases(encoders, lexicon, frame, phrases, regions)
    scores = torch.cat([scores, torch.zeros_like(scores[:, :1])], 1)  # for the other words
    column = {phrase: index for index, phrase in enumerate(phrases)}
    pairs = [
        [column[word], column[chunk]] if chunk else [-1, -1]
        for word, chunk in zip(words, reading.chunks, strict=False)
    ]
    meanings = encoders.appearance_text(phrases) - lexicon.appearance_vectors.mean(0)
    subject = expression.subject
    return Evidence(
        grammar=torch.tensor([lexicon.lists.token(word) for word in words]),
        roles=torch.tensor([[i in subject, i == subject.stop - 1] for i in range(len(words))])
        * 1.0,
        meanings=torch.cat([meanings, 0 * meanings[:1]])[[word for word, _ in pairs]],
        words=scores[:, torch.tensor(pairs)],
        whole=scores[:, [column[expression.noun], column[expression.appearance]]],
        layout=_layout(frame, regions),
        boxes=frame.boxes[regions],
        real=torch.ones(len(regions), dtype=torch.bool),
    )


def _classes(frame: Regions, regions: Sequence[int]) -> torch.Tensor:
    """The detector's probabilities, and zeros for regions that it did not propose."""
    classes = frame.detections.classes
    padded = torch.cat([classes, classes.new_zeros(1, classes.shape[1])])
    return padded[[min(region, len(classes)) for region in regions]]


def _centres(boxes: torch.Tensor) -> torch.Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def _score_phrases(
    encoders: RegionEncoders,
    lexicon: Lexicon,
    frame: Regions,
    phrases: list[str],
    regions: Sequence[int],
) -> torch.Tensor:
    """(regions, phrases, PHRASE_SCORES), each scaled to about unit range."""
    crops = torch.stack([frame.looks[region][0] for region in regions]).float()
    texts = encoders.appearance_text(phrases)
    likeness = 20 * crops @ texts.T
    usual = 20 * texts @ lexicon.mean_crop
    rivals = 20 * (crops @ lexicon.appearance_vectors.T).topk(5).values.mean(1, keepdim=True)

    boxes, proposed = frame.boxes[regions], frame.proposals.boxes
    overlap = box_iou(boxes, proposed)
    same = overlap >= overlap.amax(1, keepdim=True).clamp(max=0.6)
    shared = overlap * (box_area(boxes)[:, None] + box_area(proposed)) / (1 + overlap)
    inside = same | (shared > 0.8 * box_area(proposed))
    logits = frame.proposals.logits(encoders.open_text(phrases)).clamp(min=-12) / 3 + 1.5
    here, within = (logits.where(part[:, None], -3).amax(2) for part in (same, inside))
    anywhere = logits.amax(1)
    named = (frame.proposals.logits(encoders.label_vectors) / 3 + 1.5).amax(0)
    best_name = named.where(same, -3).amax(1, keepdim=True)
    # Relations: where else the phrase is, as seen from this region.
    elsewhere, other = logits.where(overlap[:, None] < 0.4, -3).max(2)
    offset = _centres(proposed[other]) - _centres(boxes)[:, None]
    own_sizes = boxes[:, None, 2:] - boxes[:, None, :2]
    sizes = proposed[other][..., 2:] - proposed[other][..., :2] + own_sizes
    gap = (offset.abs() - sizes / 2).amax(2)

    affinity, closeness = encoders.label_affinity(phrases)
    affinity = affinity / affinity.amax(1, keepdim=True)
    detected = torch.cat([frame.detections.classes @ affinity.T, 0 * closeness[None]])

    colour_of = lexicon.lists.colour_of.get
    colour = torch.tensor(
        [[name in map(colour_of, phrase.split()) for phrase in phrases] for name in COLOURS]
    ).float()
    shares = 2 * torch.stack([frame.looks[region][1] for region in regions]) @ colour
    hues = 40 * crops @ encoders.appearance_text(COLOURS).T
    hues = hues - 40 * encoders.appearance_text(COLOURS) @ lexicon.mean_crop
    columns = PhraseScores(
        like_beyond_usual=likeness - usual,
        like_beyond_rivals=likeness - rivals,
        like_beyond_others=likeness - likeness.amax(0),
        here=here,
        here_beyond_others=here - anywhere,
        within=within,
        anywhere=anywhere,
        here_beyond_labels=here - best_name,
        detected_here=2 * _classes(frame, regions) @ affinity.T,
        detected_anywhere=2 * detected.amax(0),
        label_closeness=10 * (closeness - 0.88),
        other_across=3 * offset[..., 0],
        other_down=3 * offset[..., 1],
        other_gap=3 * gap,
        other_logit=elsewhere,
        colour_above=shares[:, 0],
        colour_below=shares[:, 1],
        colour_beyond_others=shares.mean(1) - shares.mean(1).amax(0),
        hue_beyond_mean=(hues - hues.mean(1, keepdim=True)) @ colour,
        hue_beyond_best=(hues - hues.amax(1, keepdim=True)) @ colour,
    )
    return torch.stack(torch.broadcast_tensors(*columns), 2)


def _layout(frame: Regions, regions: Sequence[int]) -> torch.Tensor:
    """Each region's place in the frame, and among all the detections of its own class."""
    boxes, classes, found = frame.boxes[regions], _classes(frame, regions), frame.detections
    area, sizes = box_area(boxes).clamp(min=1e-5), boxes[:, 2:] - boxes[:, :2]
    relative_size = (box_area(found.boxes) / area[:, None]).sqrt()
    peers = (classes @ found.classes.T) * relative_size.clamp(max=1)
    peers = peers * (box_iou(boxes, found.boxes) < 0.7)
    offset = _centres(found.boxes) - _centres(boxes)[:, None]
    sides = [sign * offset[..., axis] > 0 for axis in (0, 1) for sign in (-1, 1)]
    left, right, above, below, larger = (
        (peers * side).sum(1).clamp(max=3) for side in (*sides, relative_size > 1)
    )
    centre = 4 * _centres(boxes) - 2
    cut = (boxes[:, :2] < 0.01).float(), (boxes[:, 2:] > 0.99).float()
    columns = Layout(
        confidence=classes.amax(1),
        is_detected=(classes.amax(1) > 0).float(),
        peers_above=above,
        peers_below=below,
        peers_larger=larger,
        peers_both_sides=torch.minimum(left, right),
        peers_left_less_right=left - right,
        across=centre[:, 0],
        cut_right_less_left=cut[1][:, 0] - cut[0][:, 0],
        off_centre=centre[:, 0].abs(),
        down=centre[:, 1],
        bottom=4 * boxes[:, 3] - 3,
        log_area=area.log() / 2 + 1.5,
        width=3 * sizes[:, 0] - 1,
        height=3 * sizes[:, 1] - 1,
    )
    return torch.stack(columns, 1)
