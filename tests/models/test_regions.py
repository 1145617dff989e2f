"""Our box arithmetic and tokenizers stand in for slower imports, and must agree with them."""

import subprocess
import sys

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from torchvision import ops

from sesame_ros.language.expression import Expression
from sesame_ros.models.namer.names import caption
from sesame_ros.models.regions.boxes import box_iou, distinct
from sesame_ros.models.regions.encoders import EncoderConfig
from sesame_ros.models.regions.tokens import Tokens
from sesame_ros.runtime.hub import fetch

LETTERS = st.characters(categories=["L", "Nd", "Zs", "P"], max_codepoint=0x17F) | st.just("杯")


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2**31), st.integers(0, 60), st.sampled_from([0.3, 0.8]), st.integers(1, 40))
def test_boxes_are_kept_as_torchvision_keeps_them(seed, count, iou, most):
    low, sizes, scores = torch.rand(count, 5, generator=torch.manual_seed(seed)).split(2, 1)
    boxes = torch.cat([low, low + sizes], 1)
    assert torch.allclose(box_iou(boxes, boxes), ops.box_iou(boxes, boxes))
    expected = ops.nms(boxes, scores[:, 0], iou)[:most].tolist()
    assert distinct(boxes, scores[:, 0], iou, most) == expected


@pytest.mark.parametrize(
    ("name", "make", "padding"),
    [
        (EncoderConfig.open_detector, Tokens.of_owl, True),
        (EncoderConfig.appearance, Tokens.of_siglip, "max_length"),
    ],
)
def test_phrases_are_cut_as_transformers_cuts_them(name, make, padding):
    ours = make(fetch(name))
    theirs = transformers.AutoTokenizer.from_pretrained(fetch(name), split_special_tokens=True)

    @settings(derandomize=True, deadline=None)
    @given(st.text(LETTERS, max_size=60))
    def check(text):
        expression = Expression.parse(f"mug {text}")
        phrases = [str(expression), caption(str(expression)), "cup", "can of 7up " * 30]
        ids = theirs(phrases, padding=padding, truncation=True, max_length=ours.limit).input_ids
        assert ours(phrases).tolist() == ids
        word = expression.words[-1]
        assert ours.pieces(word) == min(len(theirs.tokenize(word)), ours.limit)

    check()


@pytest.mark.slow
def test_small_answers_without_the_slow_imports():
    program = (
        "import sys, sesame_ros\n"
        "from sesame_ros.vision.samples import COFFEE\n"
        "engine = sesame_ros.load('small', device='cpu')\n"
        "print(engine.ask(engine.observe(COFFEE.read()), 'the metal spoon').outcome.name)\n"
        "print({'transformers', 'torchvision', 'torch._dynamo'} & sys.modules.keys())"
    )
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert printed.stdout.split() == ["FOUND", "set()"], printed.stderr
