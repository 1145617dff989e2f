"""What versions 0.1.0 and 0.2.0 stored still opens whole."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import tiny
from helpers import box_iou, sesame
from sesame_ros.data import bags, datasets
from sesame_ros.data.bag_files import Bag
from sesame_ros.vision.images import read_image

FIRST, SECOND = "929b676", "68e5cc2"


@pytest.fixture
def stored(shared, tmp_path):
    subprocess.run(["tar", "xzf", shared / "released/files.tar.gz", "-C", tmp_path], check=True)
    return tmp_path


def test_its_bag_holds_its_dataset(stored):
    source = bags.from_bag(Bag(stored / "bag"), [], None)
    photos = dict(source.photos({sample.photo for sample in source.samples}))
    assert (len(source.samples), source.problems) == (9, [])
    for ours, theirs in zip(datasets.load(stored / "squares"), source.samples, strict=True):
        assert (ours.query, ours.present, ours.kind) == (theirs.query, theirs.present, theirs.kind)
        assert np.array_equal(ours.shape.draw(48, 64)[0], theirs.shape.draw(48, 64)[0])
        assert np.array_equal(read_image(ours.photo), photos[theirs.photo])


def test_its_dataset(stored):
    (stored / "refer_seg").mkdir()
    (stored / "refer_seg/fpmade").symlink_to(stored / "dataset")
    split = datasets.read_refs(stored / "dataset")[0]["split"]
    samples = datasets.load(stored, split=split)
    assert sorted(sample.shape.area for sample in samples) == [0] * 6 + [1152] * 6
    assert all(sample.photo.exists() for sample in samples)


def test_its_predictions_score_as_they_did_with_nothing_asked_again(stored, shared, monkeypatch):
    out = stored / "predictions"
    run, before = (json.loads((out / f"{name}.json").read_text()) for name in ("run", "metrics"))
    (out / "run.json").write_text(json.dumps(run | {"data": str(stored.resolve() / "squares")}))
    answers = (out / "predictions-0.jsonl").read_bytes()
    monkeypatch.chdir(shared)
    assert sesame("eval", stored / "squares", "--out", out, "--model", run["model"]) == 0
    after = json.loads((out / "metrics.json").read_text())
    same = before.keys() - {"intervals", "by_dataset"}
    assert {key: after[key] for key in same} == {key: before[key] for key in same}
    assert (out / "predictions-0.jsonl").read_bytes() == answers
    assert (after["phantom"], after["denied"]) == (66.6667, 33.3333)
    assert after["found"] > 0  # from the stored masks


def unpack_release(commit, folder, *paths):
    git = ["git", "-C", Path(__file__).parents[2], "archive", commit, *paths]
    if not shutil.which("git") or (archive := subprocess.run(git, capture_output=True)).returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("commit", [FIRST, SECOND])
def test_its_training_run_loads_and_resumes(commit, tiny_lmms, tiny_sam, shapes_data, tmp_path):
    import torch

    from sesame_ros import load

    old = unpack_release(commit, tmp_path / "old", "sesame_ros", "training")
    recipe = tiny.recipe(tmp_path, tiny_lmms["llava"], tiny_sam, validation={"limit": 0})
    train = ["train", recipe, "--data", shapes_data, "--device", "cpu", "--out", tmp_path / "run"]
    environment = os.environ | {"PYTHONPATH": f"{old}:{old / 'training'}"}
    subprocess.run(
        [sys.executable, "-m", "sesame_ros", *train], check=True, cwd=old, env=environment
    )

    def state():
        return torch.load(tmp_path / "run/checkpoint.pt", weights_only=True)

    assert "uses_deepstack" not in (tmp_path / "run/sesame.json").read_text()  # the old code ran
    engine = load(str(tmp_path / "run"), device="cpu")
    scene = engine.observe(read_image(datasets.load(shapes_data)[0].photo))
    answer = engine.ask(scene, "the red box")  # four steps teach it nothing, but it must answer
    assert (answer.error_msg, answer.expression) == ("", "the red box")
    assert sesame(*train, "--steps", 5) == 0
    assert {int(each["step"]) for each in state()["optimiser"]["state"].values()} == {5}


@pytest.mark.slow
def test_its_matcher_gives_the_scores_that_it_gave(tmp_path):
    from sesame_ros import Outcome, Query, load
    from sesame_ros.vision.samples import COFFEE

    folder = (
        unpack_release(FIRST, tmp_path, "sesame_ros/weights/small") / "sesame_ros/weights/small"
    )
    engine = load(str(folder), device="cpu", precision="float32")
    scene = engine.observe(COFFEE.read())
    # From that release's own code, in float32. The last is a phrase that it parses differently.
    scores = {
        "the cup": 0.9842,
        "the green cup on the left": 0.1467,
        "the saucer": 0.9994,
        "the red cutting board": 0.4675,
    }
    answers = {text: engine.ask(scene, Query(text, raw=True)) for text in scores}
    assert {text: each.presence for text, each in answers.items()} == pytest.approx(
        scores, abs=1e-3
    )
    assert answers["the cup"].outcome is Outcome.FOUND


@pytest.fixture
def second(shared, tmp_path):
    archive = shared / "released/files-68e5cc2.tar.gz"
    subprocess.run(["tar", "xzf", archive, "-C", tmp_path], check=True)
    return tmp_path


@pytest.mark.slow
def test_the_second_releases_small_knows_its_taught_object(second, shared, capsys):
    model = unpack_release(SECOND, second, "sesame_ros/weights/small") / "sesame_ros/weights/small"
    flags = "--model", model, "--objects", second / "objects", "--device", "cpu", "--json"
    assert sesame("ask", shared / "data/tabletop/0000.png", "my mug", *flags) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["outcome"] == "FOUND"
    assert box_iou(answer["instances"][0]["bbox"], [335, 106, 169, 189]) > 0.8


def test_the_second_releases_memory_keeps_its_objects_and_their_ids(second, small):
    from sesame_ros import Memory

    (memory := Memory(small)).load(second / "room.memory")
    mugs = {each.id: each.placed.box.centre for each in memory.search("the mug").instances}
    assert mugs == {
        1: pytest.approx([-0.71, 1.83, -0.71], abs=0.05),
        2: pytest.approx([0.27, 1.67, -0.72], abs=0.05),
    }


@pytest.mark.slow
def test_the_second_releases_sesame_small_passes_the_doctors_queries(tmp_path):
    folder = "sesame_ros/weights/sesame-small"
    model = unpack_release(SECOND, tmp_path, folder) / folder
    assert sesame("doctor", "--model", model, "--device", "cpu") == 0
