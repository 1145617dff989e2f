"""Fit the namer's scorers in turn, since each one's cases come from those before it."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import torch
from tqdm import tqdm

from sesame_ros.engines.cascade.grounder import TrainedGrounder
from sesame_ros.language.vocabulary import shipped
from sesame_ros.models.matcher.model import Matcher
from sesame_ros.models.namer.model import Namer
from sesame_ros.models.namer.names import Names
from sesame_ros.models.namer.rivals import Rivals
from sesame_ros.models.namer.taught import TaughtObjects
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.encoders import RegionEncoders
from sesame_ros.runtime.device import Runtime
from sesame_training.cache import TensorCache
from sesame_training.calibration import fit_logistic
from sesame_training.namer import cases, fitting
from sesame_training.namer.cases import Case
from sesame_training.namer.fitting import Method
from sesame_training.namer.things import Photo, nonsense
from sesame_training.region_features import encode_view, keep_view

log = logging.getLogger(__name__)
METHODS = {
    "noun": Method(fitting.presence_loss, hidden=24, decay=4.0),
    "right": Method(fitting.region_loss, hidden=12, decay=10.0),
    # The matcher learned to choose from ten times as many expressions, so it gets a further vote.
    "choice": Method(fitting.choice_loss, votes={"chosen": 0.6}),
    "fit": Method(fitting.region_loss),
    "rest": Method(fitting.product_loss, decay=4.0),
    "taught": Method(fitting.presence_loss, decay=0.3, pull=3.0),
}
ENOUGH_CASES = 100  # with fewer, a scorer of the starting model is adapted, not replaced


class NamerRun:
    """`start` is a trained namer. With `adapt`, each scorer stays near its own."""

    def __init__(
        self,
        encoders: RegionEncoders,
        matcher: Matcher,
        names: Names,
        start: Namer | None,
        adapt: bool,
    ) -> None:
        self.namer, self._adapt = Namer(names, dict(start.scorers) if start else {}), adapt
        self.grounder = TrainedGrounder(encoders, matcher, self.namer)
        self.scores: dict[str, dict[str, float]] = {}

    def train(
        self,
        photos: Sequence[Photo],
        cache: TensorCache,
        runtime: Runtime,
        seed: int,
        only_nouns: bool = False,
    ) -> None:
        clue_finder = self.grounder.clue_finder
        nouns: list[tuple[Case, Rivals]] = []
        for question in (question for photo in photos for question in photo.questions):
            question.expression = clue_finder.respelled(question.expression)
        for photo, view in self._views(photos, cache, "Nouns"):
            made_up = [nonsense(photo, seed)] if photo.describes else []
            asked = replace(photo, questions=photo.questions + made_up)
            nouns += cases.noun_cases(clue_finder, asked, view)
        self.fit_nouns(nouns)
        if only_nouns:
            return
        described: list[Case] = []
        for photo, view in self._views([p for p in photos if p.describes], cache, "Descriptions"):
            described += cases.description_cases(self.grounder, photo, view)
        self.fit_descriptions(described)
        if shown := [photo for photo in photos if photo.objects]:
            views = [view for _, view in self._views(shown, cache, "Objects")]
            taught = TaughtObjects({}, clue_finder, runtime)
            self.fit("taught", list(tqdm(cases.taught_cases(taught, shown, views), "Taught")))

    def _views(
        self, photos: Sequence[Photo], cache: TensorCache, title: str
    ) -> Iterator[tuple[Photo, View]]:
        """What the caller has the encoders look at is cached when it asks for the next."""
        clue_finder = self.grounder.clue_finder
        for photo in tqdm(photos, title, unit="photo"):
            # The detector is a third of a photo's cost, and says little of nouns that it lacks.
            nouns = (question.expression.thing for question in photo.questions)
            is_useful = photo.describes or any(map(clue_finder.is_detectable, nouns))
            detects = is_useful and not photo.hides_detector
            view = encode_view(clue_finder.encoders, cache, photo.path, detects)
            yield photo, view
            keep_view(cache, photo.path, view, detects)

    def fit_nouns(self, nouns: Sequence[tuple[Case, Rivals]]) -> None:
        listed = [case for case, _ in nouns]
        # Held out, the noun's logits are as wrong as the next scorer will find them in use.
        held_out = self.fit("noun", listed)
        logits = held_out or [self.namer.scorers["noun"].judge(case.clues) for case in listed]
        ranked = [cases.rightness_case(*it, each) for it, each in zip(nouns, logits, strict=True)]
        rightness = self.fit("right", ranked)
        if not (held_out and rightness):
            return
        sources = Counter(case.group for case in listed)
        for source in ["", *(name for name, count in sources.items() if count >= ENOUGH_CASES)]:
            rows = zip(listed, held_out, rightness, strict=True)
            own = zip(*(row for row in rows if source in ("", row[0].group)), strict=True)
            self.scores[f"nouns of {source or 'all'}"] = scores = fitting.summary(*own)
            log.info("Nouns of %s, held out: %s", source or "all", scores)

    def fit_descriptions(self, described: list[Case]) -> None:
        self.fit("choice", [case for case in described if case.present])
        self.fit("fit", [cases.among_its_kind(case) for case in described])
        choice = self.namer.scorers["choice"]
        self.fit(
            "rest", [cases.at(case, int(choice.judge(case.clues).argmax())) for case in described]
        )

    def fit(self, name: str, listed: Sequence[Case]) -> list[torch.Tensor] | None:
        """Returns each case's logits from a fit without its group, where those are of use."""
        if not listed:
            return None
        method, start = METHODS[name], self.namer.scorers.get(name)
        if start and (self._adapt or len(listed) < ENOUGH_CASES):
            fit, is_new = partial(method.adapt, start), False
        else:
            # What is the same for every region cannot help to choose one.
            clues = [k for k, v in listed[0].clues.items() if v.dim() or name != "choice"]
            fit, is_new = partial(method.fit, clues=clues), True
        self.namer.scorers[name] = scorer = fit(listed)
        if name in ("choice", "fit") or not (logits := fitting.held_out_logits(fit, listed)):
            return None
        if is_new and method.loss is fitting.presence_loss:
            # That loss also punishes a wrong best region, which leaves presence too low.
            best = torch.stack([each.max() for each in logits])[:, None]
            weights = torch.tensor([case.weight for case in listed])
            truth, is_surest = torch.tensor([it.present for it in listed]), weights == weights.max()
            scale, shift = fit_logistic(best[is_surest], truth[is_surest])
            scorer.rescale(scale, shift)
            logits = [scale * each + shift for each in logits]
        if name != "right":
            self.scores[name] = fitting.summary(listed, logits)
            if start and self._adapt:
                before = fitting.summary(listed, [start.judge(case.clues) for case in listed])
                log.info("The %s scorer alone, before: %s", name, before)
            log.info("The %s scorer alone, on photos held out: %s", name, self.scores[name])
        return logits


@torch.no_grad()
def names_for(
    photos: Sequence[Photo], encoders: RegionEncoders, known: Namer | None, own: bool
) -> Names:
    """The vocabulary, and with `own`, the photos' nouns too. `known` has the same encoders."""
    things = (q.expression.thing for photo in photos for q in photo.questions if own and q.complete)
    return Names.embed(shipped().with_names(things), encoders, known.names if known else None)
