"""The choice projection, on tiny models."""

import json

import pytest
import torch
import transformers as hf
from safetensors.torch import load_file

import tiny
from helpers import sesame
from sesame_ros import load
from sesame_ros.data import datasets
from sesame_ros.language.prompts import WORDINGS, fill
from sesame_ros.models.sesame.chooser import Candidates, Chooser, coverage
from sesame_ros.models.sesame.cues import PLACES, Cues, expression_span
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.images import read_image
from sesame_training.choosing import Lesson, fit_chooser


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detector")
    backbone = hf.ResNetConfig(
        embedding_size=4, hidden_sizes=[4] * 4, depths=[1] * 4, out_features=["stage4"]
    )
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    sizes = {f"{part}_{key}": n for part in ("encoder", "decoder") for key, n in sizes.items()}
    config = hf.DetrConfig(
        backbone_config=backbone, d_model=8, num_queries=4, id2label={0: "thing"}, **sizes
    )
    torch.manual_seed(0)
    hf.DetrForObjectDetection(config).save_pretrained(folder)
    hf.DetrImageProcessor().save_pretrained(folder)
    return folder


def test_the_chooser_learns_which_head_to_believe():
    torch.manual_seed(0)
    boxes = torch.tensor([[0, 0, 0.5, 0.5], [0.5, 0, 1, 0.5], [0.25, 0.5, 0.75, 1]])
    candidates = Candidates(boxes, torch.ones(3))

    def lesson():
        looked_at = torch.randint(3, (8, 5))  # of five heads, the first looks at the object
        gaze = coverage(boxes, 16)[looked_at] / 4
        cues = Cues(torch.zeros(8, 1), torch.zeros(8, len(PLACES)), gaze)
        return Lesson(cues, candidates, list(boxes[looked_at[:, 0], None]))

    fit_chooser(chooser := Chooser(5), [lesson() for _ in range(8)], 40, 0.03)
    new = lesson()
    assert boxes[chooser(new.cues, candidates)[0].argmax(1)].equal(torch.cat(new.fitting))


def test_a_box_model_is_given_finer_pointing_and_keeps_the_rest(
    tiny_lmms, tiny_sam, detector, shapes_data, tmp_path
):
    def train(name, start, projection, **changes):
        base = {"lmm": str(start), "sam": str(tiny_sam), "sam_size": 256}
        base |= {"projection": projection, "detector": str(detector)}
        path = tiny.recipe(tmp_path, "", "", base=base, validation={"limit": 0}, **changes)
        return sesame("train", path, *flags, "--out", tmp_path / name)

    flags = "--data", shapes_data, "--device", "cpu"
    sources = [{"kind": "referring", "datasets": ["fprefcoco"]}]
    refit = {"sources": sources, "epochs": 0, "choice_epochs": 2}
    assert train("box", tiny_lmms["llava"], "box", steps=1) == 0
    assert train("choice", tmp_path / "box", "choice", steps=0, mixture=[], refit=refit) == 0
    assert train("tuned", tmp_path / "choice", "token", steps=1) == 0  # it keeps its projection
    box, choice, tuned = (
        load_file(tmp_path / name / "heads.safetensors") for name in ("box", "choice", "tuned")
    )
    assert all(choice[name].equal(box[name]) for name in box if not name.startswith("sam."))
    taught = "projection.chooser.maps.weight"
    assert not tuned[taught].equal(choice[taught])
    assert json.loads((tmp_path / "tuned/sesame.json").read_text())["manner"]["horizon"] == 1

    engine = load(str(tmp_path / "tuned"), device="cpu", precision="float32")
    scene, words = engine.observe(read_image(datasets.load(shapes_data)[0].photo)), engine.model.lmm
    question = words.question_ids(fill(WORDINGS["brief"].questions[0], "red box"))
    assert words.text(question[expression_span(words, question, WORDINGS["brief"])]) == "red box"
    with torch.inference_mode():
        [reply, *_] = engine.look_for(scene, ["red box"], Progress())[0]
        reply.ids, reply.seg_states = words.answer_ids(["", "and", ""]), [torch.zeros(1)] * 2
        assert len(list(engine._choose(scene, reply, 1.0, Progress()))) == 2


def test_finer_pointing_is_refused_for_a_token_projection(trained, shapes_data, tmp_path, capsys):
    changes = f"base.lmm={trained}", "validation.limit=0"
    flags = "--data", shapes_data, "--out", tmp_path, "--device", "cpu", "--set", *changes
    assert sesame("train", "finer-pointing", *flags) == 1
    assert "builds on the box projection" in capsys.readouterr().err
