"""Each kind of training data, as exchanges about photos."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sesame_ros.data import coco, datasets, exports
from sesame_ros.data.queries import REQUESTS, read_queries
from sesame_ros.data.samples import Sample, Shape
from sesame_ros.errors import DataError
from sesame_ros.language.prompts import Wording, fill, reasoning_question
from sesame_ros.language.speech import sentence
from sesame_ros.models.sesame.naming import naming_answer, naming_question
from sesame_training.data.boxes import read_box_expressions
from sesame_training.data.examples import from_box_lists
from sesame_training.data.semantic import from_export, semantic_samples
from sesame_training.data.unrelated import unrelated_samples
from sesame_training.recipe import Source

_NEEDS_PER_PHOTO = 32
Turn = tuple[str, list[str]]  # a question, and its answer's pieces with a [SEG] between each two


@dataclass
class Exchange:
    turns: list[Turn]
    present: bool | None = None  # None: a conversation, with no premise
    shape: Shape | None = None
    box: list[float] | None = None  # x, y, width, height in pixels, when there is no mask


@dataclass(frozen=True, slots=True)
class Entry:
    """Something to ask about a photo. It is put into words anew each time that it is drawn."""

    photo: Path
    present: bool | None
    text: str = ""
    sample: Sample | None = None
    box: list[float] | None = None
    turns: list[Turn] | None = None
    fitting: list[list[float]] | None = None  # the box of each object that a class name fits

    @property
    def boxes(self) -> Sequence[Sequence[float]]:
        return self.sample.boxes if self.sample else self.fitting or [*filter(None, [self.box])]

    def worded(self, wording: Wording, rng: random.Random) -> Exchange:
        if self.turns:
            return Exchange(self.turns)
        sample = self.sample
        # The first question is the one that inference asks, so it gets at least half the practice.
        template = rng.choice([wording.questions[0], rng.choice(wording.questions)])
        is_question = sample and sample.is_question
        question = reasoning_question(self.text) if is_question else fill(template, self.text)
        if self.present:
            turn = question, [rng.choice(wording.confirmations), "."]
            if sample and not sample.has_masks:  # a filled box must not be taught as a mask
                return Exchange([turn], True, box=list(sample.boxes[0]))
            return Exchange([turn], True, sample.shape if sample else None, self.box)
        assert sample
        forms = wording.corrections if sample.correction else wording.denials
        answer = sample.answer or fill(rng.choice(forms), self.text, sample.correction)
        return Exchange([(question, [answer])], False)


def read_source(
    source: Source, data: Path, seed: int, every_object: bool = False
) -> Iterator[list[Entry]]:
    """One list for each of the source's datasets.

    `every_object` keeps the class names that fit several boxes, and those of any listed photo.
    """
    path, photos = data / source.path, data / source.photos
    # An export in another layout, such as Roboflow's or CVAT's, serves for annotations.json.
    is_export = source.kind == "semantic" and source.path == "annotations.json"
    if source.path and not path.is_file() and not is_export:
        raise DataError(f"the {source.kind} source {path} does not exist")
    if source.kind == "conversations":
        yield list(read_conversations(path, photos))
    elif source.kind == "requests":
        yield [_request_entry(sample) for sample in read_queries(path, path.parent.name)]
    elif source.kind == "needs":
        yield list(_naming_entries(path, seed))
    elif source.kind == "box_expressions":
        rows = read_box_expressions(path, photos)
        yield [Entry(photo, True, text, box=box) for photo, text, box in rows]
    elif source.kind == "semantic":
        if path.is_file():
            export = coco.read_file(path, photos if photos.is_dir() else data)
        else:
            export = exports.read_folder(data, "train")
        yield [_entry(s) for s in semantic_samples(*from_export(export), path.stem, seed)]
    else:
        known = datasets.available(data)
        for name in datasets.resolve_names(known, source.datasets):
            if source.kind == "class_boxes":
                own = {sample.photo for sample in datasets.load(data, [name], "train")}
                yield [
                    Entry(each.photo, True, str(each.expression), box=boxes[0], fitting=boxes)
                    for each in from_box_lists(path, known[name], seed)
                    if (boxes := each.boxes)
                    and (every_object or (len(boxes) == 1 and each.photo in own))
                ]
                continue
            if source.kind == "unrelated":
                box_lists = path if source.path else None
                samples = unrelated_samples(known[name], "train", 6, seed, box_lists)
            else:
                samples = datasets.load(data, [name], "train")
            yield [_entry(sample) for sample in samples]


def _entry(sample: Sample) -> Entry:
    return Entry(sample.photo, sample.present, sample.text, sample)


def _request_entry(sample: Sample) -> Entry:
    if sample.answer:  # a question, to answer in words
        return Entry(sample.photo, sample.present, turns=[(sample.text, [sentence(sample.answer)])])
    return _entry(sample)


def _naming_entries(path: Path, seed: int) -> Iterator[Entry]:
    """Over photos taken at random: the answer must follow the need, and not what is in view."""
    serving = list(datasets.read_data_file(path).items())
    for photo in sorted({each.photo for each in read_queries(path.with_name(REQUESTS), "")}):
        rng = random.Random(f"{seed}/{photo.name}")
        for need, things in rng.sample(serving, min(len(serving), _NEEDS_PER_PHOTO)):
            yield Entry(photo, None, turns=[(naming_question(need), [naming_answer(things)])])


def read_conversations(path: Path, photos: Path) -> Iterator[Entry]:
    """LLaVA-Instruct's format. Conversations without a photo are left out."""
    try:
        for record in datasets.read_data_file(path):
            said = [
                turn["value"].replace("<image>", "").strip() for turn in record["conversations"]
            ]
            said = said[record["conversations"][0]["from"] != "human" :]
            turns = [
                (asked, [answer]) for asked, answer in zip(said[::2], said[1::2], strict=False)
            ]
            if turns and "image" in record:
                yield Entry(photos / record["image"], None, turns=turns)
    except (KeyError, TypeError, IndexError) as error:
        raise DataError(f"{path} is not in LLaVA-Instruct's format: no usable {error}") from error
