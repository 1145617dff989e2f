"""`sesame data label`, with the real `small`."""

import json

import pytest

import rooms
from helpers import box_iou, sesame
from sesame_ros.data import datasets
from sesame_ros.data.bag_writer import image_message
from sesame_ros.vision.samples import COFFEE
from sesame_training.data import labelling


def test_a_bag_is_labelled_once_and_trained_on(small, trained, tmp_path, monkeypatch, capsys):
    loads = []
    monkeypatch.setattr(labelling, "load_engine", lambda options: loads.append(options) or small)
    frames = [("/camera", image_message(image := COFFEE.read(), 0))] * 3  # within one second
    bag, out = rooms.write_bag(tmp_path / "drive", frames), tmp_path / "refer_seg/labelled"
    (things := tmp_path / "things.txt").write_text("The Cup\r\n\r\nelephant\r\n")
    for _ in range(2):
        assert sesame("data", "label", bag, "--things", things, "--out", out) == 0
        assert json.loads(capsys.readouterr().out)["photos"] == 1
    assert [options.model for options in loads] == ["small"]
    assert "model-labelled by small" in (out / "origin.json").read_text()

    samples = datasets.load(tmp_path, ["labelled"], "train")
    said = {(sample.text, sample.present, sample.correction) for sample in samples}
    assert said >= {("the cup", True, ""), ("the elephant", False, "the cup")}
    height, width = image.shape[:2]
    cup = 0.28 * width, 0.04 * height, 0.41 * width, 0.73 * height
    assert box_iou(samples[0].boxes[0], cup) > 0.7
    flags = "--data", tmp_path, "--out", tmp_path / "model", "--steps", 1, "--device", "cpu"
    assert sesame("train", "finetune-labelled", *flags, "--set", f"base.lmm={trained}") == 0


@pytest.mark.parametrize(
    ("names", "cause"),
    [("cup", "nor a folder with photos"), ("\n".join(map(str, range(201))), "limit is 200")],
    ids=["no photos", "too many things"],
)
def test_bad_input_is_refused_before_a_model_is_loaded(tmp_path, capsys, names, cause):
    (things := tmp_path / "things.txt").write_text(names)
    assert sesame("data", "label", tmp_path, "--things", things, "--out", tmp_path / "out") == 1
    assert cause in capsys.readouterr().err
