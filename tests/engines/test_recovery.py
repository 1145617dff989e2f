"""Running out of memory anywhere fails that query alone."""

import gc
import sys
from pathlib import Path

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

import sesame_ros
from sesame_ros import ErrorCode, load, read_image
from sesame_ros.data import datasets
from sesame_ros.engines.sesame import SesameEngine
from sesame_ros.models.lmm import generation

PACKAGE = str(Path(sesame_ros.__file__).parent)


class FailOnce(TorchFunctionMode):
    """Counts the torch calls of each function of ours, and raises at `place`: (code, count)."""

    def __init__(self, place=None):
        super().__init__()
        self.place, self.calls = place, {}

    def __torch_function__(self, func, types, args=(), kwargs=None):
        frame = sys._getframe(1)
        while frame and not frame.f_code.co_filename.startswith(PACKAGE):
            frame = frame.f_back
        if frame and func.__name__ != "__get__":
            self.calls[frame.f_code] = self.calls.get(frame.f_code, 0) + 1
            if self.place == (frame.f_code, self.calls[frame.f_code]):
                raise torch.OutOfMemoryError("CUDA out of memory")
        return func(*args, **kwargs or {})


def test_the_next_answer_is_a_fresh_engines(trained, shapes_data, monkeypatch):
    monkeypatch.setattr(generation, "_GROWTH", 8)  # so that the cache grows in mid-reply
    monkeypatch.setattr(gc, "collect", lambda: 0)  # it would take most of the time
    loaded = load(str(trained), device="cpu", precision="float32")
    false = datasets.load(shapes_data, split="train")[1]  # seen, corrected and masked

    def fresh():
        engine = SesameEngine("", loaded.runtime, loaded.model, loaded.manner)
        return engine, engine.observe(read_image(false.photo))

    engine, scene = fresh()
    with FailOnce() as survey:
        expected = engine.ask(scene, false.query)
    stages = {code: n for code, n in survey.calls.items() if code.co_name != "ask"}
    assert {"resize", "update", "prefix", "_step", "decode"} <= {code.co_name for code in stages}
    for code, count in stages.items():
        for call in range(1, count + 1) if code.co_name == "resize" else [count // 2 + 1]:
            engine, scene = fresh()
            with FailOnce((code, call)):
                assert engine.ask(scene, false.query).error_code is ErrorCode.OUT_OF_MEMORY
            answer = engine.ask(scene, false.query)
            assert (answer.reply, answer.presence) == (expected.reply, expected.presence), code
            assert np.array_equal(answer.alternatives[0].mask, expected.alternatives[0].mask)
