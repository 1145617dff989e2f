"""The recipe behind `small`: its matcher, then its namer, both on frozen encoders."""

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
from sesame_ros.engines.presets import locate
from sesame_ros.models.matcher.evidence import Lexicon, gather
from sesame_ros.models.matcher.model import MANIFEST, Matcher
from sesame_ros.models.matcher.reading import WORD_LISTS
from sesame_ros.models.namer.model import MANIFEST as NAMER
from sesame_ros.models.namer.model import Namer
from sesame_ros.models.regions.encoders import RegionEncoders, Regions
from sesame_ros.runtime.device import Runtime, reuse_freed_memory
from sesame_ros.runtime.files import replacing_in
from sesame_ros.runtime.hub import read_json
from sesame_training.cache import TensorCache
from sesame_training.calibration import fit_logistic
from sesame_training.data import examples
from sesame_training.data.examples import Example
from sesame_training.data.leaks import HeldOut
from sesame_training.data.recordings import recordings
from sesame_training.data.unrelated import unrelated_samples
from sesame_training.matcher.fitting import Case, batches, score, train_judge
from sesame_training.namer import things
from sesame_training.namer.detection_sets import read_box_lists, read_sets
from sesame_training.namer.run import NamerRun, names_for
from sesame_training.recipe import MatcherRecipe
from sesame_training.region_features import encode_photo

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
    counts = Counter(
        word for e in train for word in e.expression.words if e.expression.is_content(word)
    )
    common = [word for word, _ in counts.most_common(size)]
    words = list(
        dict.fromkeys([*WORD_LISTS.colour_of, "object", *encoders.detector.labels, *common])
    )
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


def fit_matcher(
    recipe: MatcherRecipe, data: Path, encoders: RegionEncoders, features: TensorCache
) -> tuple[Matcher, dict[str, float]]:
    """The matcher, and its scores on the calibration split."""
    train, calibration = read_examples(recipe, data)
    with torch.no_grad():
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
    return matcher, score(matcher.judge_batch, held)


def read_things(recipe: MatcherRecipe, data: Path) -> list[things.Photo]:
    """The namer's photos: the split that the matcher never saw, and those that the recipe lists."""
    known, held_out = datasets.available(data), HeldOut(data)
    first = known[datasets.resolve_names(known, recipe.datasets)[0]]
    listed = []
    if recipe.everyday_things:
        folders = [data / "things", data / "coco/train2017", datasets.photo_folder(first)]
        listed += things.read_things(Path(recipe.everyday_things), folders)
    if recipe.detection_sets:
        listed += read_sets(Path(recipe.detection_sets), data / "sets")
    if recipe.box_lists:
        labelled = {photo.path for photo in listed}
        boxed = read_box_lists(data / recipe.box_lists, first, recipe.box_list_photos)
        listed += [photo for photo in boxed if photo.path not in labelled]
    calibration = things.from_samples(datasets.load(data, split=recipe.calibration_split))
    photos = [replace(photo, group="coco") for photo in calibration]
    return photos + [photo for photo in listed if photo.path not in held_out]


def read_own(data: Path) -> list[things.Photo]:
    """The frames of one video are held out together."""
    photos = things.from_samples(datasets.load(data, split="train"))
    groups = recordings(photo.path for photo in photos)
    return [replace(photo, group=str(groups[photo.path][0])) for photo in photos]


def train_matcher(recipe: MatcherRecipe, data: Path, out: Path, cache: Path, device: str) -> None:
    """A folder of the user's own photos has no expressions for a matcher, so it adapts `small`."""
    is_own = data in datasets.available(data).values()
    photos = read_own(data) if is_own else read_things(recipe, data)
    kept = Path(locate(recipe.keep_matcher or "small", Path()))
    matcher = Matcher.load(kept)
    start = Namer.load(kept) if (kept / NAMER).exists() else None
    is_kept = is_own or bool(recipe.keep_matcher)
    config = matcher.encoders if is_kept else recipe.encoders
    runtime = Runtime.choose(device).with_backend()
    features = TensorCache(cache, f"{config!r} {runtime}")
    reuse_freed_memory()
    encoders = RegionEncoders(config, runtime, phrases_kept=10**6)
    names = names_for(photos, encoders, start if config == matcher.encoders else None, is_own)
    scores = read_json(kept / MANIFEST).get("scores", {})
    if not is_kept:
        matcher, own_scores = fit_matcher(recipe, data, encoders, features)
        scores = {recipe.calibration_split: own_scores}
        log.info("The matcher alone, by boxes: %s", scores)
    beside = {key: Path(getattr(recipe, key)).name for key in ("everyday_things", "detection_sets")}
    notes = asdict(recipe) | beside
    matcher.untaught = None
    run = NamerRun(encoders, matcher, names, start, adapt=is_own)
    with torch.no_grad():
        views = TensorCache(cache, f"views: {config!r} {runtime}")
        run.train(photos, views, runtime, recipe.seed, recipe.only_nouns)
    with replacing_in(out, last=MANIFEST) as new:  # a namer fits only its own matcher
        scores = {k: v for k, v in scores.items() if k != "everyday_things"}
        matcher.save(new, recipe=notes, scores=scores)
        run.namer.save(new, photos=len(photos), scores_of_parts=run.scores)
