"""The weighted mixture. Draw number n is always the same, which is what makes a resume exact."""

from __future__ import annotations

import logging
import random
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from sesame_ros.errors import DataError
from sesame_ros.language.prompts import WORDINGS
from sesame_ros.runtime.hub import name_some
from sesame_training.data.leaks import HeldOut
from sesame_training.recipe import SesameRecipe, Source
from sesame_training.sources import Entry, Exchange, read_source

log = logging.getLogger(__name__)


@dataclass
class Item:
    photo: Path
    exchanges: list[Exchange]
    source: Source


class _Dataset:
    def __init__(self, entries: list[Entry]) -> None:
        self.pools: dict[bool, dict[Path, list[Entry]]] = {}
        for entry in entries:
            pool = self.pools.setdefault(entry.present is not False, defaultdict(list))
            pool[entry.photo].append(entry)
        self._photos = {frozenset([side]): list(pool) for side, pool in self.pools.items()}
        self._photos[frozenset([True, False])] = [
            photo for photo in self.pools.get(True, {}) if photo in self.pools.get(False, {})
        ]

    def draw(self, count: int, true_share: float, rng: random.Random) -> list[Entry]:
        """Sides are drawn before the photo, so that what photos hold cannot tilt the ratio."""
        sides = [rng.random() < true_share for _ in range(count)]
        if len(self.pools) == 1:
            sides = list(self.pools) * count
        elif not self._photos[frozenset(sides)]:
            sides = sides[:1] * count
        photo = rng.choice(self._photos[frozenset(sides)])
        entries = {side: self.pools[side][photo] for side in sorted(set(sides))}
        if len(self.pools) == 1:  # no ratio to keep, so no need to repeat a question
            sides = sides[: len(entries[sides[0]])]
        shuffled = {side: cycle(rng.sample(pool, len(pool))) for side, pool in entries.items()}
        return [next(shuffled[side]) for side in sides]


class Mixture:
    def __init__(
        self,
        recipe: SesameRecipe,
        data: Path,
        own_answers: Callable[[list[Path]], list[Entry]],
        withheld: Iterable[Path] = (),
    ) -> None:
        """`own_answers` makes conversations about the photos that it is given.

        `withheld` photos are never drawn, nor are those that a dataset under `data` holds out.
        """
        self._recipe, self.held_out = recipe, HeldOut(data)
        self.held_out.add(withheld)
        self._sources = [source for source in recipe.mixture if source.weight]
        self._datasets: list[list[_Dataset]] = []
        for source in self._sources:
            self._datasets.append([])
            for entries in read_source(source, data, recipe.seed):
                photos = usable_photos(source, entries, self.held_out)
                if source.kind == "own_answers":
                    most = min(source.limit, recipe.steps * recipe.batch * recipe.accumulation)
                    entries = own_answers(sorted(photos)[:most])
                self._datasets[-1].append(_Dataset([e for e in entries if e.photo in photos]))

    def draw(self, number: int) -> Item:
        recipe, rng = self._recipe, random.Random(f"{self._recipe.seed}/{number}")
        [index] = rng.choices(range(len(self._sources)), [s.weight for s in self._sources])
        source = self._sources[index]
        dataset = rng.choice(self._datasets[index])
        entries = dataset.draw(recipe.questions_per_photo, source.true_share, rng)
        exchanges = [entry.worded(WORDINGS[recipe.wording], rng) for entry in entries]
        return Item(entries[0].photo, exchanges, source)


def usable_photos(source: Source, entries: list[Entry], held_out: HeldOut) -> set[Path]:
    listed = {entry.photo for entry in entries}
    photos = {photo for photo in listed if photo not in held_out}
    name = f"{source.kind} source {source.path or ', '.join(source.datasets)}"
    log.info(
        "The %s: %d photos, after dropping %d held out", name, len(photos), len(listed - photos)
    )
    if not photos:
        raise DataError(f"the {name} has no training photo outside the val and test splits")
    if missing := [str(photo) for photo in photos if not photo.exists()]:
        raise DataError(f"the {name} lacks photos: {name_some(missing, 3)}")
    return photos
