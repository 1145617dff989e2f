"""What the LMM gives away about the object of a [SEG]: its state, and where its heads looked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import torch

from sesame_ros.language.expression import Expression
from sesame_ros.language.prompts import Wording, fill
from sesame_ros.models.lmm.generation import Generator, Prefix
from sesame_ros.models.lmm.model import Lmm

# A chooser has a weight for each of these, so they stay as they are.
_PLACE_SPELLINGS = {
    "left": "leftmost lefthand",
    "right": "rightmost righthand",
    "top": "topmost upper uppermost highest higher",
    "bottom": "bottommost lower lowest",
    "middle": "center centre central mid centered",
    "front": "foreground closest nearest closer nearer close frontmost forefront",
    "back": "background farthest furthest farther further rear backmost",
    "far": "most very extreme",
    "first": "1st",
    "second": "2nd",
    "third": "3rd",
    "last": "",
    "corner": "edge",
    "side": "",
    "big": "bigger biggest large larger largest taller tallest",
    "small": "smaller smallest tiny shorter shortest",
    "partial": "half cut cutoff partially partly barely",
}
_PLACE_OF = {
    spelling: place
    for place, spellings in _PLACE_SPELLINGS.items()
    for spelling in [place, *spellings.split()]
}
PLACES = tuple(_PLACE_SPELLINGS)
GLANCES = 3  # while it read the expression, after that, and as it was about to write [SEG]


@dataclass
class Cues:
    """One row for each [SEG]."""

    states: torch.Tensor  # (n, width): those that predict it
    places: torch.Tensor  # (n, PLACES): 1 for each of "left", "front" and so on that was said
    gaze: torch.Tensor  # (n, GLANCES * layers * heads, image tokens): attention, summing to 1


def expression_span(lmm: Lmm, question: list[int], wording: Wording) -> slice:
    """The tokens that are not those of the template that the question is most like."""

    def shared(one: Sequence[int], other: Sequence[int]) -> int:
        return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))

    blanks = [lmm.question_ids(fill(template, "#")) for template in wording.questions]
    ends = [(shared(question, each), shared(question[::-1], each[::-1])) for each in blanks]
    before, after = max(ends, key=sum)
    stop = len(question) - after
    return slice(before, stop) if before < stop else slice(0, len(question))


def read_cues(
    generator: Generator,
    prefix: Prefix,
    exchanges: Sequence[tuple[list[int], list[int]]],
    wording: Wording,
) -> Cues:
    """Each exchange is a question, and its reply up to but not including a [SEG]."""
    lmm, runs = generator.lmm, [question + reply for question, reply in exchanges]
    with lmm.watching(prefix.prompt) as layers:
        states = generator.read(prefix, runs)
    places, gaze = [], []
    lengths = [len(run) for run in runs]
    by_run = torch.cat(layers)[:, : sum(lengths)].float().split(lengths, 1)  # less any padding
    for (question, _), attention in zip(exchanges, by_run, strict=True):
        span = expression_span(lmm, question, wording)
        said = {_PLACE_OF.get(word) for word in Expression.parse(lmm.text(question[span])).words}
        places.append([float(place in said) for place in PLACES])
        parts = span, slice(span.stop - 1, None), slice(-1, None)
        gaze.append(torch.cat([attention[:, part].sum(1) for part in parts]))
    shares = torch.nn.functional.normalize(torch.stack(gaze), p=1, dim=2)
    return Cues(states.float(), shares.new_tensor(places), shares)
