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
