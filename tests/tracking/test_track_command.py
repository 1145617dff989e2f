import cv2
import numpy as np
import pytest
from PIL import Image

from blobs import BlobEngine, look_for, table
from disks import contents, full_disk
from helpers import iou, sesame
from rooms import looking, mug, recording, render, write_bag
from sesame_ros.engines import loading
from sesame_ros.tracking import footage, tracker
from sesame_ros.tracking.recording import read_log, read_mask
from sesame_ros.vision.images import write_image


@pytest.fixture(autouse=True)
def _loaded_once(sam2, monkeypatch):
    monkeypatch.setattr(tracker, "Sam2", lambda *_: sam2)
    monkeypatch.setattr(tracker, "_warm_up", lambda _: None)
    monkeypatch.setattr(loading, "load_engine", lambda _: BlobEngine())


def scene(x):
    return table(("red", "mug", x, 120, 25), ("blue", "mug", 320, 120, 25))


def truth(x):
    return look_for(scene(x), "the red mug").mask


def folder(tmp_path, places):
    for name, x in places.items():
        write_image(tmp_path / "frames" / name, scene(x))
    return tmp_path / "frames"


def track(source, tmp_path, *flags):
    return sesame("track", source, *flags, "--out", tmp_path / "out", "--device", "cpu")


def test_a_folder_from_text(tmp_path):
    places = {"shot 9.png": 100, "shot 10.PNG": 115, "shot 9-depth.png": 200}
    assert track(folder(tmp_path, places), tmp_path, "bring me the red mug") == 0
    log = read_log(tmp_path / "out")
    assert [(it["frame"], it["id"], it["state"]) for it in log] == [
        ("shot 9", 1, "TRACKING"),
        ("shot 10", 1, "TRACKING"),
    ]
    assert log[1]["bbox"] == pytest.approx([90, 95, 51, 51], abs=2) and log[1]["delay"] > 0
    written = np.array(Image.open(tmp_path / "out/masks/shot 10.png"))
    assert set(np.unique(written)) == {0, 255} and iou(written > 0, truth(115)) > 0.9
    assert cv2.VideoCapture(str(tmp_path / "out/overlay.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 2


def test_a_false_premise_is_corrected_and_replaces_an_earlier_run(tmp_path, capsys):
    for name in ("a", "b"):
        source = folder(tmp_path / name, {f"{name}.jpg": 100})
        assert track(source, tmp_path, "the green mug") == 0
    assert "Did you mean the red mug?" in capsys.readouterr().out
    assert [(it["id"], it["state"]) for it in read_log(tmp_path / "out")] == [(0, "LOST")]
    [mask] = (tmp_path / "out/masks").iterdir()
    assert mask.name == "b.png" and not read_mask(mask).any()


def test_a_video_at_a_pace_that_nothing_can_keep(tmp_path):
    video = cv2.VideoWriter(
        str(tmp_path / "a b.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (400, 240)
    )
    for x in range(100, 124, 2):
        video.write(scene(x)[..., ::-1].copy())
    video.release()
    write_image(first := tmp_path / "first.png", truth(100))
    assert track(tmp_path / "a b.avi", tmp_path, "--first-mask", first, "--realtime", 1000) == 0
    log = read_log(tmp_path / "out")
    assert [line["frame"] for line in log] == [f"{number:05}" for number in range(12)]
    assert any(line["dropped"] for line in log) and not log[-1]["dropped"]
    assert iou(read_mask(tmp_path / "out/masks/00011.png"), truth(122)) > 0.8


def test_a_bag(tmp_path):
    views = [([mug(0, 0, "red")], looking((x, -0.5, 0.3), (x, 0, 0))) for x in (0, 0.03)]
    assert track(write_bag(tmp_path / "bag", recording(views)), tmp_path, "the red thing") == 0
    assert iou(read_mask(tmp_path / "out/masks/00001.png"), render(*views[1])[2][0]) > 0.9


def test_frames_named_by_time_come_in_order(tmp_path):
    names = ["1305031102.25", "1305031102.5", "1305031103.125"]
    source = folder(tmp_path, {f"{name}.png": 100 for name in names})
    assert [shot.name for shot in footage.from_folder(source).shots()] == names


@pytest.mark.parametrize("form", ["ones", "palette", "red", "alpha", "opaque", "deep", "jpeg"])
def test_a_first_mask_as_tools_save_it(form, tmp_path):
    mask = truth(100).astype(np.uint8)
    on, off, full = 255 * mask, 0 * mask, 255 + 0 * mask
    image = Image.fromarray(
        {
            "red": np.dstack([128 * mask, off, off]),
            "alpha": np.dstack([full, full, full, on]),
            "opaque": np.dstack([on, on, on, full]),
            "deep": mask.astype(np.uint16),
            "jpeg": on,
        }.get(form, mask)
    )
    if form == "palette":
        image.putpixel((0, 0), 255)  # void
        image.putpalette([255, 255, 255, *[128, 0, 0] * 255])
    image.save(path := tmp_path / f"mask.{'jpg' if form == 'jpeg' else 'png'}")
    assert np.array_equal(read_mask(path), mask)


def test_bad_input_is_named_and_no_file_of_the_users_is_lost(tmp_path, capsys):
    source = folder(tmp_path, {"0.png": 100})
    twice = folder(tmp_path / "twice", {"0.png": 100, "0.jpg": 100})
    (text := tmp_path / "notes.mp4").write_text("no video")
    write_image(theirs := tmp_path / "out/masks/0.png", truth(100))
    write_image(small := tmp_path / "twice/small.png", truth(100)[:50])
    for arguments, cause in (
        ([source], "say what to track"),
        ([tmp_path / "nowhere.mp4", "mug"], "does not exist"),
        ([text, "mug"], "is not a video"),
        ([tmp_path / "out", "mug"], "holds no images"),
        ([twice, "mug"], "2 images named 0"),
        ([source, "--first-mask", text], "cannot read"),
        ([source, "--first-mask", small], "the mask is 400x50"),
        ([source, "--first-mask", theirs], "did not write"),
    ):
        assert track(arguments[0], tmp_path, *arguments[1:]) == 1
        assert cause in capsys.readouterr().err
    assert theirs.exists()


def test_a_full_disk_leaves_the_earlier_run_whole(tmp_path, capsys):
    assert track(folder(tmp_path / "a", {"a.png": 200}), tmp_path, "the green mug") == 0
    before, source = contents(tmp_path / "out"), folder(tmp_path, {"b.png": 200})
    for room in (100, len(before["overlay.mp4"]) // 2, len(before["overlay.mp4"]) - 9):
        with full_disk(room):
            assert track(source, tmp_path, "the green mug") == 1
        assert contents(tmp_path / "out") == before
    assert "cannot write overlay.mp4: File too large" in capsys.readouterr().err


def test_a_damaged_frame_is_named_and_the_rest_are_tracked(tmp_path, capsys):
    source = folder(tmp_path, {"0.png": 100, "2.png": 110})
    write_image(first := tmp_path / "first.png", truth(100))
    (source / "1.png").touch()
    assert track(source, tmp_path, "--first-mask", first) == 1
    assert "1.png" in capsys.readouterr().err
    assert iou(read_mask(tmp_path / "out/masks/2.png"), truth(110)) > 0.9
    (source / "0.png").write_bytes(b"")
    assert track(source, tmp_path, "--first-mask", first) == 1
    assert "needs the first frame" in capsys.readouterr().err
