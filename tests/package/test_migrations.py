"""Each older format, in its smallest form. test_released.py opens the real files."""

import json

import pytest
import torch

from sesame_ros.engines.presets import PACKAGE, resolve
from sesame_ros.migrations import checkpoint, trained_sesame
from sesame_ros.models.namer.model import Namer, Scorer


@pytest.mark.parametrize("has_outline", [False, True])
def test_a_first_namer_keeps_its_best_box_and_its_other_instances(tmp_path, has_outline):
    torch.manual_seed(0)
    names, twin = (
        Namer.load(PACKAGE / "weights/small").names,
        Scorer(["logit", "scene_looks", "overlap"], 3),
    )
    twin.outer.data += 1
    Namer(names, {"twin": twin} | ({"outline": Scorer(["logit"])} if has_outline else {})).save(
        tmp_path
    )
    manifest = json.loads((tmp_path / "namer.json").read_text())
    (tmp_path / "namer.json").write_text(json.dumps(manifest | {"format_version": 1}))
    [(name, right)] = Namer.load(tmp_path).scorers.items()
    clues = {"logit": torch.randn(6), "overlap": torch.rand(6), "is_best": torch.arange(6) == 0}
    retired = {"scene_looks": twin.mean[1]}
    assert name == "right" and right.judge(clues)[0].sigmoid() == 1
    assert torch.allclose(right.judge(clues)[1:], twin.judge(clues | retired)[1:], atol=1e-6)


def test_a_matcher_with_no_namer_is_a_grounder_of_its_own(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/matcher.json").touch()
    (tmp_path / "mine.yaml").write_text("engine: cascade\nmatcher: old\nsam: owner/name")
    folder, preset = resolve(str(tmp_path / "old")), resolve(str(tmp_path / "mine.yaml"))
    assert {(each.grounder, each.backend) for each in (folder, preset)} == {("matcher", "torch")}
    assert (folder.sam, folder.sam_size, preset.sam) == ("facebook/sam-vit-base", 512, "owner/name")
    (tmp_path / "old/namer.json").touch()
    folder = resolve(str(tmp_path / "old"))
    assert (folder.grounder, folder.backend, folder.sam) == (
        "trained",
        "auto",
        resolve("small").sam,
    )


def test_a_trained_sesame_runs_as_it_was_trained():
    first = trained_sesame.upgrade({"format_version": 1, "base": {"lmm": "a/b"}, "manner": {}})
    assert (first["manner"], first["uses_deepstack"]) == ({"horizon": 5}, False)
    assert first["base"] == {"lmm": "a/b", "detector": "facebook/detr-resnet-50"}
    today = {"format_version": 2, "uses_deepstack": True, "manner": {"horizon": 1}}
    assert trained_sesame.upgrade(today) == today


def test_a_checkpoint_takes_from_the_new_run_only_what_it_did_not_record():
    now = {"base": {"detector": "new"}, "validation": {"hold_out": 0.2}}
    first = checkpoint.upgrade({"recipe": {"base": {}, "validation": {}}}, now, "float32")
    assert first == {"precision": "float32", "recipe": now}
    then = {"base": {"detector": "old"}, "validation": {"hold_out": 0.0}}
    state = {"precision": "bfloat16", "recipe": then}
    assert checkpoint.upgrade(state, now, "float32") == state
