"""The recipe behind `small`: gather evidence with the frozen encoders, then train the judges."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from dataclasses import asdict, replace
from pathlib import Path

import torch
from PIL import Image
from torchvision.ops import box_convert, box_iou
from tqdm import tqdm

from sesame_ros.data import datasets
from sesame_ros.language.expression import COLOUR_OF, is_content
from sesame_ros.models.matcher.evidence import Lexicon, gather
from sesame_ros.models.matcher.model import Matcher
from sesame_ros.models.regions.encoders import RegionEncoders, Regions
from sesame_ros.runtime.device import Runtime, reuse_freed_memory
from sesame_training.cache import TensorCache
from sesame_training.calibration import fit_logistic
from sesame_training.data.leaks import HeldOut
from sesame_training.data.unrelated import unrelated_samples
from sesame_training.matcher import everyday, examples
from sesame_training.matcher.examples import Example
from sesame_training.matcher.features import encode_photo
from sesame_training.matcher.fitting import Case, batches, score, train_judge
from sesame_training.recipe import MatcherRecipe

log = logging.getLogger(__name__)
MIN_NOUN_COUNT = 6


def read_examples(recipe: MatcherRecipe, data: Path) -> tuple[list[Example], list[Example]]:
    """Those to train on, and those to calibrate on."""
    known = datasets.available(data)
    first = known[datasets.resolve_names(known, recipe.datasets)[0]]
    box_lists = data / recipe.box_lists if recipe.box_lists else None
    train = list(examples.from_samples(datasets.load(data, recipe.datasets, "train")))
    unrelated = unrelated_samples(
        first, "train", recipe.unrelated_per_photo, recipe.seed, box_lists
    )
    train += examples.from_samples(unrelated, "unrelated")
    if box_lists:
        train += examples.from_box_lists(box_lists, first, recipe.seed)
    if recipe.box_expressions:
        train += examples.from_box_expressions(
            data / recipe.box_expressions, datasets.photo_folder(first)
        )
    held_out = HeldOut(data)
    calibration = datasets.load(data, split=recipe.calibration_split)
    return [e for e in train if e.photo not in held_out], list(examples.from_samples(calibration))


def encode_all(
    encoders: RegionEncoders, cache: TensorCache, listed: list[Example]
) -> dict[Path, Regions]:
    asked = defaultdict(list)
    for example in listed:
        asked[example.photo].append(example.expression)
    return {
        photo: encode_photo(encoders, cache, photo, expressions)
        for photo, expressions in tqdm(asked.items(), desc="Encoding", unit="photo")
    }


def make_lexicon(
    encoders: RegionEncoders, train: list[Example], frames: list[Regions], size: int
) -> Lexicon:
    counts = Counter(word for e in train for word in e.expression.words if is_content(word))
    common = [word for word, _ in counts.most_common(size)]
    words = list(dict.fromkeys([*COLOUR_OF, "object", *encoders.detector.labels, *common]))
    crops = torch.stack([vector for frame in frames for vector, _ in frame.looks.values()])
    return Lexicon(
        words, encoders.open_text(words), encoders.appearance_text(words), crops.float().mean(0)
    )


def make_case(encoders: RegionEncoders, lexicon: Lexicon, frame: Regions, example: Example) -> Case:
    regions = encoders.candidates(frame, example.expression)
    evidence = gather(encoders, lexicon, frame, example.expression, regions)
    overlap = torch.zeros(len(regions))
    if example.boxes:
        with Image.open(example.photo) as photo:
            size = torch.tensor(photo.size * 2)
        truth = box_convert(torch.tensor(example.boxes), "xywh", "xyxy") / size
        overlap = box_iou(evidence.boxes, truth).amax(1)
    return Case(evidence, example.present, overlap, bool(example.boxes), example.source)


def common_nouns(train: list[Example]) -> frozenset[str]:
    counts = Counter(example.expression.head for example in train)
    return frozenset(noun for noun, count in counts.items() if count >= MIN_NOUN_COUNT)


def read_everyday_things(recipe: MatcherRecipe, data: Path) -> dict[Path, everyday.Marks]:
    if not recipe.everyday_things:
        return {}
    known, held_out = datasets.available(data), HeldOut(data)
    photos = datasets.photo_folder(known[datasets.resolve_names(known, recipe.datasets)[0]])
    marks = everyday.read_marks(Path(recipe.everyday_things), photos)
    return {photo: nouns for photo, nouns in marks.items() if photo not in held_out}


def train_matcher(recipe: MatcherRecipe, data: Path, out: Path, cache: Path, device: str) -> None:
    train, calibration = read_examples(recipe, data)
    marks, features = read_everyday_things(recipe, data), TensorCache(cache, repr(recipe.encoders))
    reuse_freed_memory()
    with torch.no_grad():
        encoders = RegionEncoders(recipe.encoders, Runtime.choose(device), phrases_kept=10**6)
        frames = encode_all(encoders, features, calibration + train)
        seen = [frames[photo] for photo in dict.fromkeys(example.photo for example in train)]
        lexicon = make_lexicon(encoders, train, seen, recipe.lexicon_words)
        cases, held = (
            [make_case(encoders, lexicon, frames[e.photo], e) for e in tqdm(part, desc="Evidence")]
            for part in (train, calibration)
        )
    judges = torch.nn.ModuleList(
        train_judge(cases, recipe.epochs, recipe.learning_rate, recipe.seed + index)
        for index in range(recipe.judges)
    )
    matcher = Matcher(recipe.encoders, lexicon, judges, common_nouns(train))
    logits = torch.cat([matcher.judge_batch(group.evidence).presence for group in batches(held)])
    scale, shift = fit_logistic(logits[:, None], torch.tensor([case.present for case in held]))
    matcher.calibration = scale, shift
    scores = {recipe.calibration_split: score(matcher.judge_batch, held)}
    if marks:
        with torch.no_grad():
            things = everyday.gather_things(encoders, matcher, features, marks)
        matcher.untaught = everyday.fit_noun_judge(things)
        scores["everyday_things"] = everyday.cross_validate(things)
    log.info("Scores, by boxes: %s", scores)
    named = replace(recipe, everyday_things=Path(recipe.everyday_things).name)
    matcher.save(out, recipe=asdict(named), scores=scores)
