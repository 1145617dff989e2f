"""A command whose write fails says so, and leaves what was stored as it was."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import tiny
from disks import contents, full_disk
from helpers import evaluate, sesame
from sesame_ros.runtime.files import claiming


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_no_half_of_a_bag_is_left(shapes_data, tmp_path, storage):
    flags = "--split", "train", "--storage", storage, "--out", tmp_path / "bag"
    with full_disk(5000):
        assert sesame("bag", shapes_data, *flags) == 1
    assert not list(tmp_path.iterdir())


def test_no_half_of_a_merged_model_is_left(trained, tmp_path):
    with full_disk(20_000):
        assert sesame("merge", trained, "--out", tmp_path / "merged") == 1
    assert not list(tmp_path.iterdir())


def test_an_evaluation_keeps_its_report(trained, shapes_data, tmp_path):
    assert evaluate(shapes_data, tmp_path, trained)[0] == 0
    before = contents(tmp_path)
    with full_disk(len(before["report.html"]) // 2):
        assert evaluate(shapes_data, tmp_path, trained)[0] == 1
    assert contents(tmp_path) == before


def test_a_training_run_keeps_its_checkpoint_and_model(
    tiny_lmms, tiny_sam, shapes_data, tmp_path, capsys
):
    recipe = tiny.recipe(tmp_path, tiny_lmms["llava"], tiny_sam, validation={"limit": 0})
    train = "train", recipe, "--data", shapes_data, "--out", tmp_path / "out", "--device", "cpu"

    def stored():
        for name in ("logs", "cache"):
            shutil.rmtree(tmp_path / "out" / name, ignore_errors=True)
        return contents(tmp_path / "out")

    assert sesame(*train, "--steps", 1, "--cache", tmp_path / "cache") == 0
    before = stored()
    with full_disk(len(before["checkpoint.pt"]) // 2):
        assert sesame(*train, "--steps", 2, "--cache", tmp_path / "cache") == 1
    assert "checkpoint.pt: [Errno 27] File too large" in capsys.readouterr().err
    assert stored() == before


@pytest.mark.parametrize("command", ["eval .", "train finetune --data .", "merge sesame-small"])
def test_a_second_job_in_one_folder_is_refused(tmp_path, capsys, command):
    with claiming(tmp_path), ThreadPoolExecutor() as other:
        assert other.submit(sesame, *command.split(), "--out", tmp_path).result() == 1
    assert "another process is writing" in capsys.readouterr().err
