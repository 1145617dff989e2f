"""Recipes: everything that decides what a training run produces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from sesame_ros.engines.presets import locate
from sesame_ros.errors import DataError
from sesame_ros.models.regions.encoders import EncoderConfig
from sesame_ros.models.sesame.trained import Base
from sesame_ros.runtime import settings
from sesame_ros.runtime.settings import require_positive
from sesame_training.commands.recipe import CommandsRecipe

SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("recipes/*.yaml"))}


@dataclass
class Source:
    """Paths are relative to --data."""

    kind: Literal[
        "referring", "unrelated", "semantic", "box_expressions", "class_boxes", "conversations",
        "own_answers", "requests", "needs",
    ]  # fmt: skip
    weight: float = 1.0
    true_share: float = 0.9  # of its questions, where it has both sorts
    datasets: list[str] = field(default_factory=list)
    path: str = ""
    photos: str = ""
    limit: int = 200  # own_answers: how many photos the base model is asked about

    def __post_init__(self) -> None:
        require_positive(self, "limit")
        if self.weight < 0 or not 0 <= self.true_share <= 1:
            raise ValueError("weight must be 0 or more, and true_share from 0 to 1")
        from_datasets = self.kind in ("referring", "unrelated", "own_answers")
        keys = ["datasets"] if from_datasets else ["path", "photos"]
        keys = ["path"] if self.kind in ("requests", "needs") else keys
        for key in ["datasets", "path"] if self.kind == "class_boxes" else keys:
            if not getattr(self, key):
                raise ValueError(f"a source of kind {self.kind} needs {key}")


@dataclass
class Lora:
    rank: int = 8
    alpha: int = 16
    dropout: float = 0.05
    targets: list[str] = field(default_factory=lambda: ["q_proj", "v_proj"])

    def __post_init__(self) -> None:
        require_positive(self, "rank", "alpha")


@dataclass
class Losses:
    text: float = 1.0
    bce: float = 2.0
    dice: float = 0.5
    decision: float = 0.0  # extra weight on the first token of each yes-or-no reply
    box: float = 1.0  # for the box projection only


@dataclass
class Refit:
    """After the last step, the projection learns on alone, from every true question here."""

    # Empty: no refit of the box projection, and the choice projection takes the mixture's.
    sources: list[Source] = field(default_factory=list)
    photos_per_source: int = 0  # those with the most questions; 0: all
    epochs: int = 25  # of the box projection; 0 keeps it as it is
    choice_epochs: int = 8  # of the choice projection's chooser
    learning_rate: float = 3e-3
    weight_decay: float = 0.3
    dropout: float = 0.5  # of the image's states: a few hundred photos are soon learned by heart

    def __post_init__(self) -> None:
        require_positive(self, "choice_epochs", "learning_rate")
        if min(self.epochs, self.photos_per_source) < 0:
            raise ValueError("epochs and photos_per_source must be 0 or more")
        if not 0 <= self.dropout < 1 or self.weight_decay < 0:
            raise ValueError("dropout must be from 0 to below 1, and weight_decay 0 or more")


@dataclass
class Validation:
    split: str = "dev"
    datasets: list[str] = field(default_factory=list)  # empty: every FP set
    limit: int = 1000  # queries; 0 turns validation off
    every: int = 500
    hold_out: float = 0.0  # validate on this share of the mixture's photos, in place of `split`

    def __post_init__(self) -> None:
        if not 0 <= self.hold_out < 1:
            raise ValueError("hold_out must be from 0 to below 1")


@dataclass
class SesameRecipe:
    base: Base
    mixture: list[Source]
    steps: int
    batch: int = 10  # photos per process and pass
    accumulation: int = 5
    questions_per_photo: int = 3
    masks_per_photo: int = 3
    # Of the photos. The rest teach the box projection only, and never cost a pass of SAM.
    mask_share: float = 1.0
    max_text_tokens: int = 257  # of one question with its answer
    wording: Literal["full", "brief"] = "full"
    max_reply_tokens: int = 512
    lora: Lora = field(default_factory=Lora)
    embeddings: Literal["all", "new_token"] = "all"
    losses: Losses = field(default_factory=Losses)
    learning_rate: float = 3e-4
    projection_rate: float = 1.0  # multiples of learning_rate
    decoder_rate: float = 1.0
    warmup_steps: int = 100
    precision: Literal["auto", "float32", "bfloat16"] = "bfloat16"  # of the frozen weights
    gradient_checkpointing: bool = False
    cache_features: bool = False
    half_size_output: bool = False  # store the heads as float16
    checkpoint_every: int = 100
    refit: Refit = field(default_factory=Refit)
    validation: Validation = field(default_factory=Validation)
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(
            self, "batch", "accumulation", "questions_per_photo", "masks_per_photo",
            "max_text_tokens", "max_reply_tokens", "learning_rate", "checkpoint_every",
        )  # fmt: skip
        require_positive(self.validation, "every")
        if self.steps or not self.refit.sources:  # 0 goes straight to the refit
            require_positive(self, "steps")
        has_boxes = self.base.projection != "token"
        if self.mask_share != 1 and not (has_boxes and 0 < self.mask_share < 1):
            raise ValueError("mask_share must be 1, or with the box projection, from 0 to 1")
        if self.refit.sources and not has_boxes:
            raise ValueError("refit is for the box projection, and the choice projection")
        if self.steps and not any(source.weight for source in self.mixture):
            raise ValueError("the mixture has no source with a weight above 0")


@dataclass
class MatcherRecipe:
    datasets: list[str]
    encoders: EncoderConfig = field(default_factory=EncoderConfig)
    box_expressions: str = ""
    box_lists: str = ""
    everyday_things: str = ""  # beside the recipe, not under --data
    detection_sets: str = ""  # likewise; the sets themselves are in sets/ under --data
    box_list_photos: int = 0  # how many photos of `box_lists` the namer is fitted on
    keep_matcher: str = ""  # a trained folder, or small: only the namer is fitted
    only_nouns: bool = False  # the namer's scorers of descriptions and taught objects stay too
    unrelated_per_photo: int = 1
    calibration_split: str = "dev"
    lexicon_words: int = 600
    judges: int = 4
    epochs: int = 7
    learning_rate: float = 4e-3
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(self, "judges", "epochs", "learning_rate", "lexicon_words")


def read_recipe(
    name: str, overrides: Sequence[str] = ()
) -> SesameRecipe | MatcherRecipe | CommandsRecipe:
    """`name` is a shipped recipe or a YAML file. An override reads `lora.rank=16`."""
    path = SHIPPED.get(name.lower(), Path(name))
    if not path.is_file():
        raise DataError(f"the recipe {name!r} is no file; {settings.nearest(name, SHIPPED)}")
    values = settings.read_yaml(path)
    for override in overrides:
        _override(values, override)
    trains = settings.plain_key(values.pop("trains", "sesame"))
    if trains == "matcher":
        matcher = settings.build(MatcherRecipe, values, str(path))
        if matcher.everyday_things:
            matcher.everyday_things = str(path.parent / matcher.everyday_things)
        if matcher.detection_sets:
            matcher.detection_sets = str(path.parent / matcher.detection_sets)
        return matcher
    if trains == "commands":
        commands = settings.build(CommandsRecipe, values, str(path))
        commands.grammar = str(path.parent / commands.grammar)
        return commands
    if trains != "sesame":
        raise DataError(f"{path}: trains must be sesame, matcher or commands, not {trains!r}")
    recipe = settings.build(SesameRecipe, values, str(path))
    recipe.base.lmm = locate(recipe.base.lmm, path.parent)
    return recipe


def _override(values: Any, override: str) -> None:
    name, equals, value = override.partition("=")
    *parents, leaf = map(settings.plain_key, name.split("."))
    try:
        if not equals:
            raise ValueError(override)
        for key in parents:
            values = values[int(key)] if isinstance(values, list) else values.setdefault(key, {})
        values[leaf] = value.split(",") if "," in value else value
    except (ValueError, IndexError, TypeError, AttributeError):
        raise DataError(f"cannot set {override!r}: write it like mixture.0.weight=2") from None
