"""Folders of a user's own photos: a queries.jsonl, or a COCO export."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sesame_ros.answer import Query
from sesame_ros.data import datasets, exports
from sesame_ros.data.annotations import read_object
from sesame_ros.data.class_names import spoken_names
from sesame_ros.data.samples import encode_mask
from sesame_ros.errors import DataError
from sesame_ros.vision.images import read_image

BOX, SQUARE = [10, 20, 40, 30], [10, 20, 50, 20, 50, 50, 10, 50]
CLASSES = [{"id": 1, "name": "Soup_Can"}, {"id": 2, "name": "drill"}]


def photo(path, orientation=1):
    """Stored as 200x100, and white inside BOX."""
    pixels = np.zeros((100, 200, 3), np.uint8)
    pixels[20:50, 10:50] = 255
    (exif := Image.Exif())[0x0112] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, exif=exif, quality=100)
    return path


def export(path, image=(), annotation=(), categories=CLASSES):
    image = {"id": 1, "file_name": "a.jpg", "width": 200, "height": 100, **dict(image)}
    label = {"id": 7, "image_id": 1, "category_id": 1, "bbox": BOX, "segmentation": [SQUARE]}
    data = {"images": [image], "annotations": [label | dict(annotation)], "categories": categories}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))


def summary(folder, **choice):
    return [(s.text, s.boxes) for s in datasets.load(folder, **choice)]


@pytest.mark.parametrize(
    ("labels", "stored", "named"),
    [
        ("annotations.json", "a.jpg", "a.jpg"),
        ("valid/_annotations.coco.json", "valid/a.jpg", "a.jpg"),
        ("annotations/instances_default.json", "images/default/a.jpg", "a.jpg"),
        ("annotations/instances_train2017.json", "train2017/a.jpg", "a.jpg"),
        ("result.json", "images/a.jpg", "images\\a.jpg"),
        ("result.json", "images/a.jpg", "C:\\Users\\me\\upload\\A.JPG"),
        ("labels.json", "data/a.jpg", "/home/me/data/a.jpg"),
    ],
)
def test_an_export_is_read_as_it_lies(tmp_path, labels, stored, named):
    path = photo(tmp_path / stored)
    export(tmp_path / labels, {"file_name": named})
    assert summary(tmp_path) == [("the soup can", [tuple(BOX)]), ("the drill", [])]
    assert {sample.photo for sample in datasets.load(tmp_path)} == {path}


def test_splits_keep_to_their_own_photos(tmp_path):
    for split in ("train", "valid"):
        photo(tmp_path / split / "a.jpg")
        export(tmp_path / split / "_annotations.coco.json")
    for asked, folder in [("val", "valid"), ("Train", "train")]:
        assert datasets.load(tmp_path, split=asked)[0].photo.parent.name == folder
    assert len(exports.read_folder(tmp_path).photos) == 2
    with pytest.raises(DataError, match="no split 'test'; it has train, val"):
        datasets.load(tmp_path, split="test")


@pytest.mark.parametrize(
    ("folder", "asked", "held"),
    [("train", "val", "train"), ("train", "tset", "train"), ("test", "val", "test"),
     ("valid", "train", "val"), (".", "test", "none")],
)  # fmt: skip
def test_no_split_stands_in_for_one_that_is_asked_for(tmp_path, folder, asked, held):
    photo(tmp_path / folder / "a.jpg")
    export(tmp_path / folder / "_annotations.coco.json")
    with pytest.raises(DataError, match=f"no split '{asked}'; it has {held}"):
        datasets.load(tmp_path, split=asked)
    assert len(datasets.load(tmp_path)) == 2


@pytest.mark.parametrize(
    "changes",
    [
        {"segmentation": SQUARE},
        {"segmentation": np.reshape(SQUARE, (4, 2)).tolist()},
        {"segmentation": [SQUARE, [1, 1, 5, 5], [1, 1, 2, 2, 3, 3]]},
        {"segmentation": {"size": [100, 200], "counts": [1020, *[30, 70] * 39, 30, 15050]}},
        {"bbox": []},
        {"bbox": [50, 50, -40, -30], "image_id": "1"},
    ],
)
def test_masks_as_tools_write_them(tmp_path, changes):
    white = read_image(photo(tmp_path / "a.jpg"))[..., 0] > 127
    export(tmp_path / "labels.json", annotation=changes)
    [labelled] = exports.read_folder(tmp_path).photos[0].objects
    assert labelled.box == tuple(BOX)
    assert np.array_equal(labelled.mask(100, 200), white)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("tool_shows_it_upright", [True, False])
def test_a_rotated_photo_keeps_its_mask(tmp_path, orientation, tool_shows_it_upright):
    white = read_image(photo(tmp_path / "a.jpg", orientation))[..., 0] > 127
    upright = {"width": 100, "height": 200}, {"bbox": None, "segmentation": encode_mask(white)}
    export(tmp_path / "labels.json", *upright if tool_shows_it_upright else ())
    assert np.array_equal(datasets.load(tmp_path)[0].shape.draw(200, 100)[0], white)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"image": {"width": 400, "height": 200}}, "a.jpg are for 400x200 .* it is 200x100"),
        ({"image": {"width": 100, "height": 200}}, "a.jpg are for 100x200"),
        ({"image": {"file_name": "b.jpg"}}, "missing, such as .*b.jpg"),
        ({"annotation": {"image_id": 5}}, "annotation 7 is of image 5"),
        ({"annotation": {"bbox": [300, 20, 40, 30]}}, "annotation 7, of a.jpg.* outside"),
        ({"annotation": {"bbox": [0.1, 0.2, 0.3, 0.4]}}, "annotation 7.* not in pixels"),
        ({"annotation": {"segmentation": [[1, 2, 3]]}}, "annotation 7.* 3 numbers"),
        ({"annotation": {"segmentation": {"size": [100, 200], "counts": [5, 3]}}}, "7.* up to 8"),
        ({"annotation": {"segmentation": {"size": [100, 200], "counts": "53"}}}, "7.* up to 8"),
        ({"annotation": {"segmentation": {"size": [2, 4], "counts": "53"}}}, "7.* is 4x2"),
        ({"categories": [{"id": 1, "name": None}]}, "annotation 7 is of category 1, with no name"),
        ({"categories": None}, "not in COCO's format"),
    ],
)
def test_a_wrong_export_is_refused_by_name(tmp_path, changes, words):
    photo(tmp_path / "a.jpg")
    export(tmp_path / "labels.json", **changes)
    with pytest.raises(DataError, match=words):
        datasets.load(tmp_path)


def test_a_parent_category_is_never_denied(tmp_path):
    photo(tmp_path / "a.jpg")
    categories = [{"id": 0, "name": "goods", "supercategory": "none"}]
    categories += [each | {"supercategory": "goods"} for each in CLASSES]
    export(tmp_path / "labels.json", categories=categories)
    assert summary(tmp_path) == [("the soup can", [tuple(BOX)]), ("the drill", [])]
    export(tmp_path / "labels.json", annotation={"category_id": 0}, categories=categories)
    assert summary(tmp_path) == [("the goods", [tuple(BOX)])]  # it might be either child


def test_a_slip_of_the_mouse_is_left_out_but_its_class_is_not_denied(tmp_path, caplog):
    photo(tmp_path / "a.jpg")
    export(path := tmp_path / "labels.json")
    data = json.loads(path.read_text())
    data["annotations"].append({"id": 8, "image_id": 1, "category_id": 2, "bbox": [5, 5, 9, 0]})
    path.write_text(json.dumps(data))
    assert summary(tmp_path) == [("the soup can", [tuple(BOX)])]
    assert "annotation 8, of a.jpg" in caplog.text


def test_class_names_keep_their_meaning():
    names = ["SoupCan", "tea-towel", "T-shirt", "sofa, couch", "bolt, M6", "bolt, M8", "mug:handle"]
    said = ["soup can", "tea towel", "t-shirt", "sofa", "bolt m6", "bolt m8", "mug handle"]
    assert list(spoken_names(names).values()) == said


@given(st.integers(0, 999), st.floats(0.01, 1))
def test_any_mask_passes_the_check_of_its_run_lengths(seed, share):
    mask = np.random.default_rng(seed).random((30, 50)) < share
    mask[5:8, 5:8] = True
    labelled = read_object({"segmentation": encode_mask(mask)}, (50, 30))
    assert np.array_equal(labelled.mask(30, 50), mask)


TRUE = '{"image": "a.jpg", "text": "Bring me the mug", "objects": [{"bbox": [10, 20, 40, 30]}]}'
FALSE = '{"image": "a.jpg", "text": "the cat", "objects": [], "kind": "lookalike"}'


@pytest.mark.parametrize(
    "text",
    [
        f"{TRUE}\n{FALSE}\n",
        f"\ufeff\r\n{TRUE} \r\n\r\n# absent\r\n{FALSE}",
        f"[{TRUE},\n{FALSE}]",
        TRUE.replace('"image": "a.jpg"', '"Image ": " ./A.jpg"').replace(" the", "  the")
        + FALSE.replace('"objects": [], ', "").replace("lookalike", "Lookalike "),
    ],
)
def test_queries_as_people_type_them(tmp_path, text):
    path = photo(tmp_path / "desk/a.jpg")
    (path.parent / "queries.jsonl").write_bytes(text.encode())
    true, false = datasets.load(path.parent)
    assert true.query == Query("Bring me the mug", id="desk/0")
    assert (true.photo, true.boxes, true.has_masks) == (path, [tuple(BOX)], False)
    assert (false.id, false.present, false.kind) == ("desk/1", False, "lookalike")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (TRUE.replace("objects", "object"), 'has "object", but no "objects"'),
        (TRUE.replace('"text"', '"query"'), 'no "text"'),
        (TRUE.replace("40, 30", "40"), "not x, y, width, height"),
        (TRUE.replace("10,", "900,"), "outside the 200x100 photo"),
        (TRUE.replace('"', "'"), "not JSON"),
    ],
)
def test_a_wrong_query_is_refused_by_its_line(tmp_path, line, words):
    photo(tmp_path / "a.jpg")
    (tmp_path / "queries.jsonl").write_text(f"{FALSE}\n\n{line}\n")
    with pytest.raises(DataError, match=f"line 3: .*{words}"):
        datasets.load(tmp_path)


@pytest.mark.parametrize(("name", "true", "false"), [("tabletop", 22, 100), ("lvis", 136, 556)])
def test_the_robot_data(shared, name, true, false):
    samples = datasets.load(shared / "data" / name)
    assert (sum(bool(s.boxes) for s in samples), len(samples)) == (true, true + false)
    assert all(sample.has_masks for sample in samples)


def test_a_referring_dataset_is_not_taken_for_an_export(shared):
    with pytest.raises(DataError, match="holds no dataset"):
        datasets.load(shared / "data/refer_seg")


def test_cocos_own_layout(shared):
    assert len(exports.read_folder(shared / "data/coco").photos) == 250
