"""`sesame teach`, and the folder that it writes."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from disks import contents, full_disk
from helpers import sesame
from sesame_ros.data.objects import (
    MAX_VIEWS,
    TaughtObject,
    add_objects,
    folder_revision,
    forget_object,
    read_objects,
)
from sesame_ros.errors import DataError, SesameError
from sesame_ros.vision.images import opened_image, write_image
from sesame_ros.vision.samples import COFFEE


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


def teach(name, photo, folder, x=0):
    return sesame("teach", name, photo[0], "--box", x, 0, 60, 60, "--out", folder)


def test_lessons_at_once_are_all_kept(photo, tmp_path):
    names = [f"{colour} box" for colour in "red blue green pink grey black".split()]
    with ThreadPoolExecutor(len(names)) as pool:
        for x, name in enumerate(names):
            pool.submit(add_objects, tmp_path / "o", [TaughtObject(name, [photo[1][:, x:]])])
    assert sorted(each.name for each in read_objects(tmp_path / "o")) == sorted(names)


def test_a_full_disk_leaves_the_folder_as_it_was(photo, tmp_path, capsys):
    teach("cup", photo, folder := tmp_path / "o")
    before = contents(folder)
    with full_disk(50):
        assert teach("mug", photo, folder, x=9) == 1
    with full_disk(10):
        assert sesame("teach", "--forget", "cup", "--out", folder) == 1
    assert contents(folder) == before
    assert capsys.readouterr().err.count("objects.json") == 2


def test_forgetting_removes_only_that_objects_own_pictures(photo, tmp_path, capsys):
    folder, revisions = tmp_path / "o", {""}
    for name, x in (("my cup", 0), ("my cup", 9), ("mug", 9)):
        teach(name, photo, folder, x)
        revisions.add(folder_revision(folder))
    assert sesame("teach", "--forget", "The Cup", "--out", folder) == 0
    [mug] = read_objects(folder)
    assert mug.name == "mug" and np.array_equal(mug.views[0], photo[1][:60, 9:69])
    assert len(contents(folder)) == 2 and len({*revisions, folder_revision(folder)}) == 5
    assert sesame("teach", "--forget", "cup", "--out", folder) == 1
    assert "it holds 'mug'" in capsys.readouterr().err
    assert sesame("teach", "--forget", "mug", "--out", folder) == 0
    assert read_objects(folder) == []


def test_an_object_forgotten_during_a_reading_is_left_out(photo, tmp_path, monkeypatch):
    teach("cup", photo, folder := tmp_path / "o")
    teach("mug", photo, folder, x=9)

    def forget_then_read(path):
        monkeypatch.undo()
        forget_object(folder, "mug")
        return opened_image(path)

    monkeypatch.setattr("sesame_ros.data.objects.opened_image", forget_then_read)
    assert [each.name for each in read_objects(folder)] == ["cup"]


@pytest.mark.slow
def test_with_no_box_a_photo_where_nothing_stands_out_is_refused(tmp_path, capsys):
    cup = COFFEE.read()
    photos = {"cup": cup, "wall": np.full_like(cup, 180), "two": np.hstack([cup, cup[:, ::-1]])}
    for name, pixels in photos.items():
        write_image(tmp_path / f"{name}.png", pixels)
    assert sesame("teach", "my cup", *sorted(tmp_path.iterdir()), "--out", tmp_path / "o") == 1
    assert f"out in {tmp_path}/two.png, {tmp_path}/wall.png: give --box" in capsys.readouterr().err
    assert not (tmp_path / "o").exists()


def test_a_damaged_view_is_named_when_the_folder_is_read(tmp_path, photo):
    teach("mug", photo, folder := tmp_path / "o")
    [view] = folder.glob("*.png")
    view.write_bytes(view.read_bytes()[:-40])
    with pytest.raises(SesameError, match=view.name):
        read_objects(folder)
