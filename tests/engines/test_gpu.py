import json

import numpy as np
import pytest

from helpers import iou
from sesame_ros.answer import Outcome, Query
from sesame_ros.engines.loading import load_engine
from sesame_ros.options import Options
from sesame_ros.vision.images import read_image
from sesame_ros.vision.samples import COFFEE

pytestmark = pytest.mark.gpu


def cup(**options):
    engine = load_engine(Options("small", **options))
    answer = engine.ask(engine.observe(COFFEE.read()), "the cup of coffee")
    assert answer.outcome is Outcome.FOUND, answer.error_msg
    return answer.mask


@pytest.mark.parametrize(
    "options", [{"precision": "float32"}, {}, {"compile": True}, {"quantize": "4bit"}]
)
def test_the_release_format_on_a_gpu(release, options):
    facts = json.loads((release.parent / "golden/01-present.json").read_text())
    engine = load_engine(Options(str(release), device="cuda", **options))
    for _ in range(3):  # CUDA graphs are recorded first, and replayed later
        scene = engine.observe(read_image(release.parent / facts["image"]))
        answer = engine.ask(scene, Query(facts["question"], raw=True))
        assert answer.reply == facts["text"], answer.error_msg
        assert iou(answer.mask, np.load(release.parent / "golden/01-present.npz")["mask"] > 0) > 0.8


def test_small_on_a_gpu_equals_the_cpu():
    assert iou(cup(device="cuda"), cup(device="cpu")) > 0.95


def test_tensorrt_builds_once_and_matches_pytorch(tmp_path, monkeypatch):
    pytest.importorskip("tensorrt")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    expected = cup(device="cuda")
    assert iou(cup(device="cuda", sam_backend="tensorrt"), expected) > 0.97
    [engine] = tmp_path.glob("sesame_ros/*.engine")
    built = engine.stat().st_mtime_ns
    assert iou(cup(device="cuda", sam_backend="tensorrt"), expected) > 0.97
    assert engine.stat().st_mtime_ns == built
    assert iou(cup(device="cuda", backend="tensorrt"), expected) > 0.97
    assert len(list(tmp_path.glob("sesame_ros/*.engine"))) == 4
