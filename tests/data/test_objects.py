"""`sesame teach`, and the folder that it writes."""

import json

import numpy as np
import pytest

from helpers import sesame
from sesame_ros.data.objects import MAX_VIEWS, read_objects
from sesame_ros.errors import DataError
from sesame_ros.vision.images import write_image


@pytest.fixture
def photo(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(80, 120, 3), dtype=np.uint8)
    write_image(tmp_path / "photo.png", pixels)
    return tmp_path / "photo.png", pixels


def test_teaching_again_adds_views_under_the_first_name(photo, tmp_path):
    path, pixels = photo
    for name, x in (("my pill box", 10), ("The  Pill Box", 30), ("pill box", 30), ("../x", 0)):
        assert sesame("teach", name, path, "--box", x, 5, 40, 50, "--out", tmp_path / "o") == 0
    box, other = read_objects(tmp_path / "o")
    assert (box.name, len(box.views), other.name) == ("my pill box", 2, "../x")
    assert np.array_equal(box.views[0], pixels[5:55, 10:50])
    assert sorted(each.name for each in tmp_path.iterdir()) == ["o", "photo.png"]


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [
        ("cup", "--box 100 5 40 50", "120 by 80"),
        ("cup", "--box 0 0 3 50", "at least 12"),
        ("cup", "--box 0 0 nan 50", "must be X Y"),
        ("cup", "--box 0 0 20 20 --box 0 0 30 30", "one --box for each"),
        ("my", "--box 0 0 20 20", "needs 1 to 8 words"),
    ],
)
def test_a_bad_lesson_is_refused_and_writes_nothing(photo, tmp_path, capsys, name, flags, cause):
    assert sesame("teach", name, photo[0], *flags.split(), "--out", tmp_path / "o") == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "o").exists()


def test_too_many_views_leave_the_folder_as_it_was(photo, tmp_path):
    assert sesame("teach", "cup", photo[0], "--box", 0, 0, 60, 60, "--out", tmp_path / "o") == 0
    boxes = [each for x in range(MAX_VIEWS) for each in ("--box", x, 0, 20, 20)]
    assert sesame("teach", "cup", *[photo[0]] * MAX_VIEWS, *boxes, "--out", tmp_path / "o") == 1
    assert len(read_objects(tmp_path / "o")[0].views) == 1


def test_a_coco_export_teaches_each_class(photo, tmp_path):
    export = {
        "images": [{"id": 1, "file_name": "photo.png", "width": 120, "height": 80}],
        "categories": [{"id": 1, "name": "pill_box"}, {"id": 2, "name": "key fob"}],
        "annotations": [
            {"id": n, "image_id": 1, "category_id": n, "bbox": [30 * n, 5, 25, 40]} for n in (1, 2)
        ],
    }
    (tmp_path / "_annotations.coco.json").write_text(json.dumps(export))
    assert sesame("teach", tmp_path, "--out", tmp_path / "all") == 0
    assert [each.name for each in read_objects(tmp_path / "all")] == ["pill box", "key fob"]
    assert sesame("teach", "my key fob", tmp_path, "--out", tmp_path / "one") == 0
    [fob] = read_objects(tmp_path / "one")
    assert np.array_equal(fob.views[0], photo[1][5:45, 60:85])


def test_a_folder_from_a_later_release_is_refused_by_name(tmp_path):
    (tmp_path / "objects.json").write_text('{"format_version": 2, "objects": []}')
    with pytest.raises(DataError, match="format version is 2"):
        read_objects(tmp_path)
