"""Objects that a user has shown: which region is that very one, and not only its kind."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch.nn.functional import normalize

from sesame_ros.language.expression import Expression
from sesame_ros.language.tags import Role
from sesame_ros.language.vocabulary import stem
from sesame_ros.models.namer.clues import ClueFinder, Clues
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.appearance import crop
from sesame_ros.models.regions.boxes import distinct
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import fetch, load_pretrained
from sesame_ros.runtime.pixels import Normaliser, resize

INSTANCE_MODEL = "facebook/dinov2-small"
SIDE = 168
MOST_BOXES, MOST_KEPT, NAMES_TRIED = 14, 4, 24
WHOLE = torch.tensor([[0.0, 0.0, 1.0, 1.0]])


@dataclass
class Examples:
    """One object's views, a row each."""

    details: torch.Tensor
    palettes: torch.Tensor
    looks: torch.Tensor


def palette(pixels: np.ndarray) -> torch.Tensor:
    """A unit vector of the colours in a crop's middle. A dot product is Bhattacharyya's measure."""
    patch = cv2.cvtColor(resize(crop(pixels, WHOLE[0], -0.12), 32, 32), cv2.COLOR_RGB2LAB)
    lab = torch.from_numpy(patch).view(-1, 3).float()
    lab[:, 0] -= lab[:, 0].mean() - 128  # lighting changes lightness most
    steps = torch.linspace(72, 200, 9)
    centres = torch.cartesian_prod(torch.tensor([80.0, 128, 176]), steps, steps)
    scale = torch.tensor([40.0, 10, 10])
    shares = (-torch.cdist(lab / scale, centres / scale).square()).softmax(1).mean(0)
    return shares.sqrt()


class TaughtObjects:
    def __init__(
        self, objects: Mapping[str, Sequence[np.ndarray]], clue_finder: ClueFinder, runtime: Runtime
    ) -> None:
        """`objects` has each name's views: (height, width, 3) uint8 RGB, cropped to it."""
        self._clue_finder, self._runtime = clue_finder, runtime
        self._normalise = Normaliser.of(fetch(INSTANCE_MODEL))
        model = load_pretrained("AutoModel", INSTANCE_MODEL, dtype=runtime.dtype)
        self._model = runtime.place(model)
        self.names = list(objects)
        self._views = {f"taught{number}": views for number, views in enumerate(objects.values())}
        self._examples: dict[str, Examples] = {}

    @torch.inference_mode()
    def learn(self, crops: Sequence[np.ndarray]) -> Examples:
        embed = self._clue_finder.encoders.appearance.embed_crops
        return Examples(
            torch.stack([self.details(each) for each in crops]),
            torch.stack([palette(each) for each in crops]),
            torch.cat([embed(each, WHOLE) for each in crops]),
        )

    def details(self, pixels: np.ndarray) -> torch.Tensor:
        """DINOv2's unit vector for a crop. It tells objects of one kind apart."""
        inputs = self._runtime.tensor(self._normalise(resize(pixels, SIDE, SIDE))[None])
        return normalize(self._model(inputs).pooler_output[0].float(), dim=0).cpu()

    def stand_ins(self, expression: Expression) -> Expression:
        """With each taught name as one new word, so that "my blue box" is not read as a colour."""
        wanted = [list(Expression.parse(name).key) for name in self.names]
        for number in sorted(range(len(wanted)), key=lambda number: -len(wanted[number])):
            stems, size = [stem(word) for word in expression.words], len(wanted[number])
            for start in (i for i in range(len(stems)) if stems[i : i + size] == wanted[number]):
                # Not "box" in "cereal box" or "box cutter".
                around = expression.roles[:start][-1:] + expression.roles[start + size :][:1]
                if Role.NOUN not in around:
                    expression = expression.replace(range(start, start + size), f"taught{number}")
                    break
        return expression

    def examples_of(self, thing: str) -> Examples | None:
        """An object's views are encoded when it is first asked for, so that loading is quick."""
        if thing in self._views and thing not in self._examples:
            self._examples[thing] = self.learn(self._views[thing])
        return self._examples.get(thing)

    def clues(
        self, view: View, examples: Examples, check: Callable[[], None]
    ) -> tuple[list[int], Clues]:
        """The regions most like the examples, and how like they are."""
        clue_finder, proposals = self._clue_finder, view.regions.proposals
        # The detector is asked for whatever the examples could be called.
        called = (examples.looks @ clue_finder.names.appearance_vectors.T).amax(0).topk(NAMES_TRIED)
        logits = proposals.logits(clue_finder.names.open_vectors[called.indices]).amax(0)
        best = distinct(proposals.boxes, logits, 0.5, MOST_BOXES)
        regions = list(dict.fromkeys(map(view.regions.snapped, best)))
        crops = {region: crop(view.image, view.regions.boxes[region]) for region in regions}
        for region in regions:
            check()
            if region not in view.details:
                view.details[region] = self.details(crops[region])
        details = torch.stack([view.details[region] for region in regions])
        palettes = torch.stack([palette(crops[region]) for region in regions])
        alike = (details @ examples.details.T).amax(1)
        coloured = (palettes @ examples.palettes.T).amax(1)
        kept = (alike + coloured).argsort(descending=True, stable=True)[:MOST_KEPT]
        regions = [regions[index] for index in kept]
        clue_finder.encoders.look_at(view.regions, view.image, regions, check)
        return regions, {
            "details": alike[kept],
            "palette": coloured[kept],
            "looks": (clue_finder.crops(view, regions) @ examples.looks.T).amax(1),
        }
