"""`sesame data reasoning`, and training on what it writes."""

import json
import random

import pytest
from PIL import Image

import tiny
from helpers import sesame
from sesame_ros.data import datasets
from sesame_ros.errors import DataError
from sesame_training.data.needs import SHIPPED, Need, read_needs
from sesame_training.recipe import Source
from sesame_training.sources import read_source

CLASSES = "knife", "scissors", "cup", "chair", "dog", "bed", "umbrella", "cell phone"
NEEDS = {need.text: need for need in read_needs(SHIPPED)}


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    """A COCO file of 60 photos, each with two classes: one large, and one of any size."""
    folder, rng = tmp_path_factory.mktemp("labels"), random.Random(0)
    images, annotations = [], []
    for id_ in range(60):
        Image.new("RGB", (160, 80), (id_, 0, 0)).save(folder / f"{id_}.png")
        images.append({"id": id_, "file_name": f"{id_}.png", "width": 160, "height": 80})
        sizes = 60, rng.choice([10, 50])
        for x, size, category in zip((0, 80), sizes, rng.sample(range(8), 2), strict=True):
            box = [x, 0, size, size]
            annotations.append({"image_id": id_, "category_id": category, "bbox": box})
    categories = [{"id": id_, "name": name} for id_, name in enumerate(CLASSES)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "labels.json").write_text(json.dumps(content))
    return folder / "labels.json"


def make(labels, out, *flags):
    assert sesame("data", "reasoning", labels, "--out", out, *flags) == 0
    return datasets.load(out)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_need_is_true_just_where_something_labelled_serves(labels, tmp_path, seed):
    annotations = json.loads(labels.read_text())["annotations"]
    samples = make(labels, tmp_path, "--kinds", "need", "description", "part", "--seed", seed)
    for sample in samples:
        serving = [
            tuple(each["bbox"])
            for each in annotations
            if each["image_id"] == int(sample.photo.stem)
            and CLASSES[each["category_id"]] in NEEDS[sample.text].things
        ]
        assert sample.photo.exists() and sorted(sample.boxes) == sorted(serving)
        assert not sample.present or sample.boxes[0][2] >= 48
    true, false = ([it.text for it in samples if it.present == side] for side in (True, False))
    assert set(false) <= set(true) and len(false) > 0.8 * len(true)
    assert {sample.kind for sample in samples} == {"need", "description", "part"}
    assert "model-labelled" in (tmp_path / "origin.json").read_text()


def test_held_out_needs_and_photos_never_reach_training(labels, tmp_path):
    test = make(labels, tmp_path / "test", "--split", "test", "--kinds", "need")
    dev = make(labels, tmp_path / "out", "--split", "dev", "--kinds", "need")
    make(labels, tmp_path / "out")  # the links to dev's photos stay in the folder
    sources = Source("requests", path="out/requests.jsonl"), Source("needs", path="out/needs.json")
    entries = [it for source in sources for it in next(read_source(source, tmp_path, 0))]
    asked = {entry.turns[0][0] if entry.turns else entry.text for entry in entries}
    held_out = {sample.text for sample in [*test, *dev]}
    assert held_out and not held_out & asked
    assert not any(f" {text}. " in each for text in held_out for each in asked)
    assert {it.photo for it in dev}.isdisjoint(it.photo for it in entries)


def test_a_question_is_answered_from_the_boxes_or_denied(labels, tmp_path):
    samples = make(labels, tmp_path, "--kinds", "question")
    for sample in samples:
        if not sample.present:
            assert sample.answer.startswith("I see no ")
        elif sample.text.startswith("where"):
            x, _, width, _ = sample.boxes[0]
            places = {30: "on the left", 105: "in the middle"}
            assert sample.answer == places[x + width / 2]
        else:
            assert sample.answer == "one"
    assert {sample.present for sample in samples} == {True, False}


def test_a_list_as_people_type_it(tmp_path):
    typed = "\ufeffNeeds:\r\n  Cell Phone ,cup:  Something  to HOLD.\r\n\r\n"
    (path := tmp_path / "a.yml").write_text(typed)
    assert read_needs(path) == [Need("something to hold", "need", ("cell phone", "cup"))]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("needs: {cup: [a drink], mug: [A drink]}", "twice"),
        ("need: {cup: a drink}", "did you mean needs"),
        ("needs: {}", "no need"),
    ],
)
def test_a_bad_list_is_refused(tmp_path, typed, cause):
    (path := tmp_path / "a.yml").write_text(typed)
    with pytest.raises(DataError, match=cause):
        read_needs(path)


def test_classes_that_no_need_lists_are_an_error(labels, tmp_path, capsys):
    (needs := tmp_path / "a.yml").write_text("needs: {kettle: something to boil water in}")
    assert sesame("data", "reasoning", labels, "--needs", needs, "--out", tmp_path / "out")
    assert "--needs" in capsys.readouterr().err


def test_a_model_taught_to_name_says_so_also_after_fine_tuning(
    labels, tiny_lmms, tiny_sam, tmp_path
):
    make(labels, tmp_path / "data/made", "--limit", 3)
    requests = {"kind": "requests", "path": "made/requests.jsonl"}
    needs, start = {"kind": "needs", "path": "made/needs.json"}, tiny_lmms["llava"]
    for index, mixture in enumerate([[requests], [requests, needs], [requests]]):
        changes = {"mixture": mixture, "steps": 1, "validation": {"limit": 0}}
        recipe, start = tiny.recipe(tmp_path, start, tiny_sam, **changes), tmp_path / f"{index}"
        assert sesame("train", recipe, "--data", tmp_path / "data", "--out", start) == 0
        manner = json.loads((start / "sesame.json").read_text())["manner"]
        assert manner["names_needs"] == (index > 0)
