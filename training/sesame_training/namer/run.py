"""Fit the namer's scorers in turn, since each one's cases come from those before it."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from tqdm import tqdm

from sesame_ros.engines.cascade.grounder import TrainedGrounder
from sesame_ros.engines.cascade.nouns import NounRegions
from sesame_ros.language.vocabulary import shipped
from sesame_ros.models.matcher.model import Matcher
from sesame_ros.models.namer.model import Namer
from sesame_ros.models.namer.names import Names
from sesame_ros.models.namer.taught import WHOLE, TaughtObjects
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.encoders import RegionEncoders
from sesame_ros.runtime.device import Runtime
from sesame_ros.vision.images import read_image
from sesame_training.cache import TensorCache
from sesame_training.calibration import fit_logistic
from sesame_training.namer import cases, fitting
from sesame_training.namer.cases import Case
from sesame_training.namer.fitting import Method
from sesame_training.namer.things import Photo, nonsense
from sesame_training.region_features import encode_photo, keep_looks

log = logging.getLogger(__name__)
METHODS = {
    "noun": Method(fitting.presence_loss, hidden=24, decay=4.0),
    "outline": Method(fitting.known_choice_loss, decay=1.0),
    "twin": Method(fitting.region_loss),
    # The matcher learned to choose from ten times as many expressions, so it gets a further vote.
    "choice": Method(fitting.choice_loss, votes={"chosen": 0.6}),
    "fit": Method(fitting.region_loss),
    # The chosen region is hardly ever misplaced, so that clue's weight would be an accident.
    "rest": Method(fitting.product_loss, hidden=6, decay=4.0, ignored=("misplaced",)),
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
        self, photos: Sequence[Photo], cache: TensorCache, runtime: Runtime, seed: int
    ) -> None:
        grounder, views = self.grounder, []
        nouns: list[tuple[Case, NounRegions]] = []
        for question in (question for photo in photos for question in photo.questions):
            question.expression = grounder.clue_finder.respelled(question.expression)
        for photo in tqdm(photos, "Nouns", unit="photo"):
            image = read_image(photo.path)
            whole = grounder.encoders.appearance.embed_crops(image, WHOLE)[0]
            views.append(
                view := View(image, encode_photo(grounder.encoders, cache, photo.path, []), whole)
            )
            asked = replace(photo, questions=[*photo.questions, nonsense(photo, seed)])
            nouns += cases.noun_cases(grounder, asked, view)
            keep_looks(cache, photo.path, view.regions)
        self.fit("noun", [case for case, _ in nouns])
        for case, named in nouns:
            named.logits = self.namer.scorers["noun"].judge(case.clues)
        self.fit("outline", [each for pair in nouns if (each := cases.outline_case(*pair))])
        nouns = [(case, grounder.nouns.outlined(named)) for case, named in nouns]
        self.fit("twin", [each for pair in nouns if (each := cases.twin_case(*pair))])

        described: list[Case] = []
        for photo, view in zip(tqdm(photos, "Descriptions", unit="photo"), views, strict=True):
            described += cases.description_cases(grounder, photo, view)
            keep_looks(cache, photo.path, view.regions)
        self.fit_descriptions(described)
        if any(photo.objects for photo in photos):
            taught = TaughtObjects({}, grounder.clue_finder, runtime)
            self.fit("taught", list(tqdm(cases.taught_cases(taught, photos, views), "Taught")))

    def fit_descriptions(self, described: list[Case]) -> None:
        by_region = [
            replace(case, clues={k: v for k, v in case.clues.items() if v.dim()})
            for case in described
        ]
        self.fit("choice", [case for case in by_region if case.present])
        self.fit("fit", [cases.among_its_kind(case) for case in described])
        choice = self.namer.scorers["choice"]
        self.fit(
            "rest", [cases.at(case, int(choice.judge(case.clues).argmax())) for case in described]
        )

    def fit(self, name: str, listed: Sequence[Case]) -> None:
        if not listed:
            return
        method, start = METHODS[name], self.namer.scorers.get(name)
        if start and (self._adapt or len(listed) < ENOUGH_CASES):
            fit, is_new = partial(method.adapt, start), False
        else:
            fit, is_new = partial(method.fit, clues=list(listed[0].clues)), True
        self.namer.scorers[name] = scorer = fit(listed)
        if name not in ("noun", "rest", "taught"):
            return
        logits = fitting.held_out_logits(fit, listed)
        if is_new and method.loss is fitting.presence_loss:
            # That loss also punishes a wrong best region, which leaves presence too low.
            best = torch.stack([each.max() for each in logits])[:, None]
            scale, shift = fit_logistic(best, torch.tensor([case.present for case in listed]))
            scorer.rescale(scale, shift)
            logits = [scale * each + shift for each in logits]
        self.scores[name] = fitting.summary(listed, logits)
        if start and self._adapt:
            before = fitting.summary(listed, [start.judge(case.clues) for case in listed])
            log.info("The %s scorer alone, before: %s", name, before)
        log.info("The %s scorer alone, on photos held out: %s", name, self.scores[name])


@torch.no_grad()
def names_for(
    photos: Sequence[Photo], encoders: RegionEncoders, known: Namer | None, own: bool
) -> Names:
    """The vocabulary, and with `own`, the photos' nouns too. `known` has the same encoders."""
    things = (q.expression.thing for photo in photos for q in photo.questions if own and q.complete)
    return Names.embed(shipped().with_names(things), encoders, known.names if known else None)
