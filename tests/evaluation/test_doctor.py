import os
import subprocess
import sys

import pytest
from huggingface_hub import constants

from helpers import sesame
from sesame_ros.evaluation.doctor import hub_models, why_no_gpu


def test_offline_with_no_models_fails_and_names_each(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert sesame("doctor", "--device", "cpu") == 0
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    assert sesame("doctor", "--device", "cpu") == 1
    failures = [line for line in capsys.readouterr().out.splitlines() if line.startswith("FAIL")]
    assert [line.split()[1] for line in failures] == hub_models("small")
    assert "facebook/sam2.1-hiera-tiny" in hub_models("small")


def test_download_asks_for_one_models_parts_and_no_others(release, empty_hub, capsys):
    empty_hub("tsunghanwu/SESAME", release)
    tower = release.parent / "clip"
    assert sesame("doctor", "--download", "--model", "sesame-7b", "--tower", tower) == 0
    assert sesame("doctor", "--download", "--device", "cpu") == 1
    assert hub_models("small")[0] in capsys.readouterr().err
    assert not [name for name in hub_models("small") if "SmolVLM" in name or "sam-vit" in name]


@pytest.mark.slow
def test_an_onnxruntime_that_aborts_is_survived_and_not_imported_in_vain(release, tmp_path):
    (tmp_path / "onnxruntime.py").write_text(
        "import os, signal; os.kill(os.getpid(), signal.SIGKILL)"
    )
    program = f"""
import sesame_ros, sesame_ros.cli, sesame_ros.engines.cascade.assembly
sesame_ros.load({str(release)!r}, device="cpu")
exit(sesame_ros.cli.main(["doctor", "--device", "cpu"]))
"""
    path = os.pathsep.join([str(tmp_path), *sys.path])
    run = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": path}, capture_output=True
    )
    assert run.returncode == 1
    assert b"FAIL onnxruntime aborts" in run.stdout
    assert b"auto would choose" in run.stdout


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        (
            ("13.0", "550.120", False),
            "CUDA 13.0, which needs driver 580 or later, and this one is 550",
        ),
        (("12.6", "550.120", False), "CUDA_VISIBLE_DEVICES"),
        ((None, "580.65", False), "without CUDA"),
        (("13.0", "", True), "NVIDIA's build"),
        (("13.0", "", False), "no NVIDIA driver"),
    ],
)
def test_why_torch_cannot_use_a_gpu(machine, words):
    assert words in why_no_gpu(*machine)
