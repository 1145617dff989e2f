"""`sesame train` and `sesame merge`, on tiny models and coloured squares."""

import json
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tiny
from helpers import comparable, evaluate, in_two_processes, sesame
from sesame_ros.answer import Outcome, Query
from sesame_ros.data import datasets
from sesame_ros.engines.loading import load_engine
from sesame_ros.engines.presets import PACKAGE
from sesame_ros.engines.sesame import Manner, SesameEngine
from sesame_ros.errors import SesameError
from sesame_ros.models.namer.model import Namer
from sesame_ros.options import Options
from sesame_ros.vision.images import read_image, write_image
from sesame_ros.vision.samples import COFFEE
from sesame_training.loop import Run
from sesame_training.recipe import SHIPPED, read_recipe


@pytest.fixture
def recipe(tiny_lmms, tiny_sam, tmp_path):
    return lambda lmm="llava", **changes: tiny.recipe(
        tmp_path, tiny_lmms.get(lmm, lmm), tiny_sam, **changes
    )


def train(recipe, data, out, *flags):
    return sesame("train", recipe, "--data", data, "--out", out, "--device", "cpu", *flags)


def load(folder):
    return load_engine(Options(str(folder), "cpu", "float32"))


def weights(folder):
    return {k: v for file in folder.rglob("*.safetensors") for k, v in load_file(file).items()}


def assert_same_weights(one, other, tolerance=0.0):
    torch.testing.assert_close(weights(one), weights(other), atol=tolerance, rtol=0)


def test_a_tiny_model_overfits(trained, shapes_data, tmp_path):
    scores = evaluate(shapes_data, tmp_path, trained)[1]
    assert (scores["see"], scores["correction_hit"]) == (100, 100)
    assert scores["ciou"] > 75


def test_the_output_records_its_making(trained):
    manifest = json.loads((trained / "sesame.json").read_text())
    assert (manifest["format_version"], manifest["scores"]["val"].keys() >= {"see"}) == (3, True)
    assert manifest["recipe"]["lora"]["rank"] == 16
    tags = EventAccumulator(str(trained / "logs")).Reload().Tags()
    assert {"training/text", "training/bce", "training/dice"} <= set(tags["scalars"])
    assert tags["images"]


def test_a_suggestion_is_offered_only_if_it_is_found_in_turn(trained, shapes_data):
    engine, false = load(trained), datasets.load(shapes_data, split="train")[1]
    scene = engine.observe(read_image(false.photo))
    answer = engine.ask(scene, false.query)
    assert answer.reply == "I see no blue box. Did you mean the red box?"
    engine.thresholds = type(engine.thresholds)(suggest_above=1.0)
    answer = engine.ask(scene, false.query)
    assert (answer.reply, answer.alternatives) == ("I see no blue box.", [])


@pytest.mark.parametrize(
    ("lmm", "embeddings"), [("llava", "all"), ("qwen", "new_token"), ("release", "all")]
)
def test_reloaded_and_merged_weights_answer_as_the_live_ones(
    recipe, release, shapes_data, tmp_path, lmm, embeddings
):
    path = recipe(release if lmm == "release" else lmm, embeddings=embeddings, steps=2)
    run = Run(read_recipe(str(path)), shapes_data, tmp_path / "out", tmp_path / "cache", "cpu")
    run.train()
    assert sesame("merge", tmp_path / "out", "--out", tmp_path / "merged") == 0
    image = read_image(datasets.load(shapes_data)[0].photo)

    @torch.inference_mode()
    def outputs(engine):
        model, generator = engine.model, engine.generator
        prefix, sam = generator.prefix(model.lmm.image_prompt(image)), model.sam.encode(image)
        state = generator.read(prefix, [[*model.lmm.question_ids("red box"), model.lmm.seg_id]])
        prompts = model.prompts(state, prefix.image_states, sam)
        return model.lmm.logits(state), model.sam.decode(sam, prompts)

    live = outputs(SesameEngine("live", run.runtime, run.student.model, Manner()))
    for folder in ("out", "merged"):
        torch.testing.assert_close(outputs(load(tmp_path / folder)), live, atol=2e-3, rtol=1e-3)
    assert not (tmp_path / "merged/adapter").exists()


def test_a_killed_run_resumes_to_the_same_weights(recipe, shapes_data, tmp_path):
    path, out = recipe(steps=24, checkpoint_every=2, masks_per_photo=1), tmp_path / "killed"
    flags = [path, "--data", shapes_data, "--out", out, "--device", "cpu"]
    with subprocess.Popen([sys.executable, "-m", "sesame_ros", "train", *flags]) as process:
        while not (out / "checkpoint.pt").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert torch.load(out / "checkpoint.pt", weights_only=True)["step"] < 24
    assert train(path, shapes_data, out, "--set", "seed=1") == 1
    assert train(path, shapes_data, out) == train(path, shapes_data, tmp_path / "whole") == 0
    assert_same_weights(out, tmp_path / "whole")


def test_two_processes_equal_one_that_accumulates(recipe, shapes_data, tmp_path):
    path = recipe(questions_per_photo=1, steps=6, learning_rate=1e-3, validation={"limit": 0})
    flags = ["--data", shapes_data, "--out", tmp_path / "two", "--device", "cpu"]
    in_two_processes("-m", "sesame_ros", "train", path, *flags)
    doubled = read_recipe(str(path), ["accumulation=2"])
    run = Run(doubled, shapes_data, tmp_path / "one", tmp_path / "cache", "cpu")
    has_mask = np.reshape([run.mixture.draw(n).exchanges[0].present for n in range(12)], (6, 2))
    assert (has_mask.sum(1) == 1).any()  # a step in which only one process has a mask
    run.train()
    ours, theirs = weights(tmp_path / "one"), weights(tmp_path / "two")
    # Adam turns rounding into a whole step where a gradient is about zero, so compare on average.
    assert torch.cat([(ours[k] - theirs[k]).abs().flatten() for k in ours]).mean() < 1e-6
    assert any(ours[k].any() for k in ours if "lora_B" in k)


def test_a_refit_teaches_the_box_projection_and_nothing_else(
    recipe, tiny_lmms, tiny_sam, shapes_data, tmp_path
):
    base = {"lmm": str(tiny_lmms["llava"]), "sam": str(tiny_sam), "sam_size": 256}
    common = {"base": base | {"projection": "box"}, "steps": 1, "validation": {"limit": 0}}
    refit = {"sources": [{"kind": "referring", "datasets": ["fprefcoco"]}], "epochs": 60}
    losses = []
    for name, changes in (("joint", {}), ("refitted", {"refit": refit})):
        wanted = read_recipe(str(recipe(**common, **changes)))
        run = Run(wanted, shapes_data, tmp_path / name, tmp_path / "cache", "cpu")
        run.train()
        losses.append(run.objective([run.mixture.draw(n) for n in range(8)])[1]["box"])
    assert losses[1] < 0.7 * losses[0]
    joint, refitted = weights(tmp_path / "joint"), weights(tmp_path / "refitted")
    changed = {name.split(".")[0] for name in joint if not joint[name].equal(refitted[name])}
    assert changed == {"projection"}


def test_fine_tuning_starts_from_the_checkpoint(trained, shapes_data, tmp_path, capsys):
    folder = shapes_data / "refer_seg/fprefcoco"
    shutil.copy(folder / "instances.json", tmp_path / "annotations.json")
    (tmp_path / "images").symlink_to(datasets.photo_folder(folder))
    changes = f"base.lmm={trained}", "learning_rate=1e-6", "precision=float32"
    assert train("finetune", tmp_path, tmp_path / "out", "--steps", 1, "--set", *changes) == 0
    assert re.search(
        r"2 held-out photos.* before +after\nsee +[\d.]+ +[\d.]+\n", capsys.readouterr().out
    )
    before, after = weights(trained), weights(tmp_path / "out")
    assert 0 < max((before[name] - after[name]).abs().max() for name in before) < 1e-5
    scores = [
        evaluate(shapes_data, tmp_path / name, model)[1]
        for name, model in (("before", trained), ("after", tmp_path / "out"))
    ]
    assert comparable(scores[1]) == pytest.approx(comparable(scores[0]), abs=0.5)


def test_held_out_photos_are_never_drawn(recipe, shapes_data, tmp_path):
    wanted = read_recipe(str(recipe(validation={"hold_out": 0.4})))
    run = Run(wanted, shapes_data, tmp_path / "out", tmp_path / "cache", "cpu")
    drawn = {run.mixture.draw(number).photo for number in range(50)}
    scored = {sample.photo for sample in run.validator.samples}
    assert (len(drawn), len(scored), drawn & scored) == (2, 1, set())


def test_a_run_does_not_resume_in_another_precision(
    recipe, shapes_data, tmp_path, monkeypatch, capsys
):
    path = recipe(precision="auto", steps=1, validation={"limit": 0})
    monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda: False)
    for has_bfloat16, status in [(False, 0), (True, 1)]:
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", has_bfloat16.__bool__)
        assert train(path, shapes_data, tmp_path / "out") == status
    assert "another precision, float32, and this one is in bfloat16" in capsys.readouterr().err


@pytest.mark.parametrize(
    "name", sorted(name for name in SHIPPED if name.startswith(("paper", "released", "sesame")))
)
def test_each_shipped_recipe_takes_a_step(name, tiny_lmms, tiny_sam, tmp_path):
    data = tiny.every_source(tmp_path / "data", read_recipe(name))
    changes = [f"base.lmm={tiny_lmms['llava']}", f"base.sam={tiny_sam}", "base.sam_size=256"]
    changes += ["batch=2", "accumulation=4", "precision=float32", "validation.limit=0"]
    assert train(name, data, tmp_path / "out", "--steps", 1, "--set", *changes) == 0
    assert all(v.any() for k, v in weights(tmp_path / "out").items() if "lora_B" in k)
    engine = load(tmp_path / "out")
    scene = engine.observe(np.zeros((48, 64, 3), np.uint8))
    assert engine.ask(scene, Query("the red box")).outcome is not Outcome.ERROR


def test_the_recipe_of_small_trains_a_matcher_that_runs(tmp_path):
    data = tiny.every_source(tmp_path / "data", read_recipe("small"))
    marks = []
    for sample in datasets.load(data, ["fprefcoco"], "train"):
        if sample.present and "red" in sample.text:
            x, y, width, height = sample.shape.annotations[0]["bbox"]
            present = dict.fromkeys(("red tile", "red box"), ((x + width / 2, y + height / 2),))
            row = {"file_name": sample.photo.name, "present": present, "absent": ["lamp"]}
            marks += [row] * 6  # the shipped scorers doubt a flat box, and one case moves little
    (things := tmp_path / "things.jsonl").write_text("\r\n\r\n".join(map(json.dumps, marks)))
    changes = "judges=1", "epochs=40", f"everyday_things={things}"
    assert train("small", data, tmp_path / "out", "--set", *changes) == 0
    assert json.loads((tmp_path / "out/namer.json").read_text())["photos"] > len(marks)
    assert evaluate(data, tmp_path / "eval", tmp_path / "out", "--limit", 3)[1]["see"] == 100


def test_a_coco_export_adapts_small_and_teaches_it_the_class_names(tmp_path):
    (export := tmp_path / "export").mkdir()
    write_image(export / "a.png", COFFEE.read())
    labels = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [165, 15, 250, 295]}],
        "categories": [{"id": 1, "name": "Demi_Tasse"}, {"id": 2, "name": "drill"}],
    }
    (export / "annotations.json").write_text(json.dumps(labels))
    assert train("small", export, tmp_path / "out") == 0
    shipped, adapted = (Namer.load(each) for each in (PACKAGE / "weights/small", tmp_path / "out"))
    assert set(adapted.names.vocabulary.names) - set(shipped.names.vocabulary.names) == {
        "demi tasse"
    }
    moved = adapted.scorers["noun"].linear.weight - shipped.scorers["noun"].linear.weight
    assert 0 < moved.abs().max() < 0.3


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda manifest, heads: manifest.update(format_version=4), "version"),
        (lambda manifest, heads: heads.pop(min(k for k in heads if "proj" in k)), "lacks"),
    ],
)
def test_a_damaged_output_is_refused(trained, tmp_path, damage, cause):
    copy = Path(shutil.copytree(trained, tmp_path / "copy"))
    manifest = json.loads((copy / "sesame.json").read_text())
    damage(manifest, heads := load_file(trained / "heads.safetensors"))
    (copy / "sesame.json").write_text(json.dumps(manifest))
    save_file(heads, copy / "heads.safetensors")
    with pytest.raises(SesameError, match=cause):
        load(copy)
