"""The release format, against outputs of the authors' own code on a tiny checkpoint."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from helpers import iou, sesame
from sesame_ros.answer import Outcome, Query
from sesame_ros.engines.loading import load_engine
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.evaluation.speed import random_7b
from sesame_ros.models.sesame.release import release_names
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.images import read_image

CASES = ["01-present", "02-corrected", "03-two-seg", "04-present-wide", "05-empty-mask"]
SHARD = "pytorch_model-00002-of-00002.bin"


def golden(release, case):
    facts = json.loads((release.parent / f"golden/{case}.json").read_text())
    return facts, np.load(release.parent / f"golden/{case}.npz"), release.parent / facts["image"]


@pytest.fixture
def copy(release, tmp_path):
    for part in ("checkpoint", "clip"):
        shutil.copytree(release.parent / part, tmp_path / part, copy_function=shutil.copyfile)
    return tmp_path / "checkpoint"


@pytest.mark.parametrize("case", CASES)
def test_ask_reproduces_the_golden_case(release, case, tmp_path, capsys):
    facts, arrays, image = golden(release, case)
    flags = ["--model", release, "--device", "cpu", "--raw", "--json", "--mask", tmp_path / "m.png"]
    assert sesame("ask", image, facts["question"], *flags) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["reply"] == facts["text"]
    assert answer["outcome"] == ("FOUND" if facts["present"] else "ABSENT")
    assert (answer["presence"] >= 0.5) == facts["present"]
    assert len(answer["instances"]) == facts["seg_count"] * facts["present"]
    assert iou(read_image(tmp_path / "m.png")[..., 0] > 0, arrays["mask"] > 0) >= 0.999


@pytest.mark.parametrize("case", CASES)
@torch.inference_mode()
def test_each_stage_is_within_tolerance(release, release_engine, case):
    facts, arrays, path = golden(release, case)
    model, generator, image = release_engine.model, release_engine.generator, read_image(path)

    def assert_near(ours, name, tolerance):
        assert np.abs(ours.numpy() - arrays[name]).max() <= tolerance, name

    assert_near(model.lmm.preprocess(image)[:, ::7, ::7], "clip_pixels_stride7", 1e-5)
    assert_near(model.sam.preprocess(image)[0, :, ::17, ::17], "sam_pixels_stride17", 1e-5)
    prompt, question = model.lmm.image_prompt(image), model.lmm.question_ids(facts["question"])
    assert prompt.ids.unique_consecutive().tolist() + question == facts["prompt_ids"]
    prefix = generator.prefix(prompt)
    assert_near(model.lmm.logits(generator.read(prefix, [question]))[0], "first_step_logits", 0.02)
    [[reply]] = generator.generate(prefix, [question], 512)
    assert reply.ids == facts["generated_ids"]
    if reply.seg_states:
        prompts = model.projection(torch.stack(reply.seg_states))
        assert_near(prompts[:, 0], "prompt_embedding", 1e-3)
        assert_near(model.sam.decode(model.sam.encode(image), prompts), "low_res_logits", 0.02)


def test_the_tokenizer_matches_the_old_slow_one(release, release_engine):
    lmm = release_engine.model.lmm
    cases = json.loads((release.parent / "tokenizer-cases.json").read_text())
    for case in cases:
        assert lmm.text(case["ids"]) == case["decoded"]
    [conversation] = [case["ids"] for case in cases if "And?" in case["text"]]
    assert conversation[6:] == [
        *lmm.question_ids("Hi"),
        *lmm.answer_ids(["No."]),
        *lmm.question_ids("And?", first=False),
        *lmm.answer_ids(["It is", "."]),
    ]


@given(st.lists(st.sampled_from(["[SEG]", "<image>", "<im_end>", "</s>", "<s>", " ", "cup"])))
def test_typed_tokens_stay_text(release_engine, pieces):
    ids = release_engine.model.lmm.question_ids("".join(pieces))
    assert all(2 < id_ < 512 for id_ in ids)


def test_the_7b_configuration_has_the_specified_tensors(release_engine):
    model, tiny = random_7b.empty_model(random_7b.Sizes()), release_engine.model
    state = model.state_dict()
    shapes = {theirs: tuple(state[ours].shape) for theirs, ours in release_names(model).items()}
    assert all(parameter.is_meta for parameter in model.parameters())

    expected = {"model.norm.weight": (4096,)}

    def layer(name, *shape, bias=True):
        expected.update({f"{name}.weight": shape} | ({f"{name}.bias": shape[:1]} if bias else {}))

    layer("model.embed_tokens", 32003, 4096, bias=False)
    layer("lm_head", 32003, 4096, bias=False)
    layer("model.mm_projector.0", 4096, 1024)
    layer("model.mm_projector.2", 4096, 4096)
    layer("model.text_hidden_fcs.0.0", 4096, 4096)
    layer("model.text_hidden_fcs.0.2", 256, 4096)
    llama = {f"self_attn.{name}_proj": (4096, 4096) for name in "qkvo"}
    llama |= {"mlp.gate_proj": (11008, 4096), "mlp.up_proj": (11008, 4096)}
    llama |= {"mlp.down_proj": (4096, 11008)}
    llama |= {"input_layernorm": (4096,), "post_attention_layernorm": (4096,)}
    vit = {"attn.qkv": (3840, 1280), "attn.proj": (1280, 1280), "norm1": (1280,), "norm2": (1280,)}
    vit |= {"mlp.lin1": (5120, 1280), "mlp.lin2": (1280, 5120)}
    sam = "model.visual_model.image_encoder"
    for block in range(32):
        for name, shape in llama.items():
            layer(f"model.layers.{block}.{name}", *shape, bias=False)
        for name, shape in vit.items():
            layer(f"{sam}.blocks.{block}.{name}", *shape)
        for axis in "hw":
            reach = 127 if block in (7, 15, 23, 31) else 27
            expected[f"{sam}.blocks.{block}.attn.rel_pos_{axis}"] = (reach, 80)
    expected[f"{sam}.pos_embed"] = (1, 64, 64, 1280)
    layer(f"{sam}.patch_embed.proj", 1280, 3, 16, 16)
    layer(f"{sam}.neck.0", 256, 1280, 1, 1, bias=False)
    layer(f"{sam}.neck.2", 256, 256, 3, 3, bias=False)
    layer(f"{sam}.neck.1", 256)
    layer(f"{sam}.neck.3", 256)
    small = tiny.state_dict()  # whose prompt encoder and decoder have the real size
    for theirs, ours in release_names(tiny).items():
        if ".prompt_encoder." in theirs or ".mask_decoder." in theirs:
            expected[theirs] = tuple(small[ours].shape)
    assert shapes == expected
    assert sum("visual_model" in name for name in shapes) == 594


def test_a_truncated_shard_is_named(copy):
    os.truncate(copy / SHARD, 50_000)
    with pytest.raises(SesameError, match=f"{SHARD} is missing, truncated or corrupt"):
        load_engine(str(copy))


def test_missing_and_unexpected_tensors_are_named(copy):
    for shard in copy.glob("*.bin"):
        tensors = torch.load(shard, weights_only=True)
        torch.save({k.replace("mm_projector", "stray"): v for k, v in tensors.items()}, shard)
    with pytest.raises(SesameError, match=r"lacks .*mm_projector\.0\.bias.*unexpected .*stray"):
        load_engine(str(copy))


def test_a_checkpoint_cannot_run_code(copy, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"weight": Trap()}, copy / SHARD)
    with pytest.raises(SesameError, match="more than tensors"):
        load_engine(str(copy))
    assert not (tmp_path / "sprung").exists()


def test_a_missing_tower_is_named_and_can_be_overridden(copy):
    moved = (copy.parent / "clip").rename(copy.parent / "elsewhere")
    with pytest.raises(SesameError, match=r"tower '\.\./clip'.*--tower"):
        load_engine(str(copy))
    assert (
        load_engine(Options(str(copy), tower=str(moved))).model.lmm.tower.config.image_size == 336
    )


def test_too_little_memory_is_refused_before_loading(release, monkeypatch):
    monkeypatch.setattr(Runtime, "free_bytes", lambda _: 10**6)
    with pytest.raises(SesameError, match=r"GB is free.*quantize") as raised:
        load_engine(str(release))
    assert raised.value.code is ErrorCode.OUT_OF_MEMORY


@pytest.mark.parametrize("quantize", ["8bit", "4bit"])
def test_only_the_language_model_is_quantised_and_masks_hold(release, quantize):
    facts, arrays, image = golden(release, "01-present")
    engine = load_engine(Options(str(release), quantize=quantize))
    low = [n for n, m in engine.model.named_modules() if "bitsandbytes" in type(m).__module__]
    assert len(low) == 7 * len(engine.model.lmm.model.layers)
    assert all(name.startswith("lmm.model.layers.") for name in low)
    answer = engine.ask(engine.observe(read_image(image)), Query(facts["question"], raw=True))
    assert answer.reply == facts["text"] and iou(answer.mask, arrays["mask"] > 0) > 0.8


def test_a_cancel_stops_between_tokens_and_leaves_the_cache_usable(release, release_engine):
    facts, _, image = golden(release, "03-two-seg")
    scene, query = release_engine.observe(read_image(image)), Query(facts["question"], raw=True)
    checks = []

    def check():
        checks.append(None)
        if len(checks) == 6:
            raise SesameError("stop", ErrorCode.CANCELLED)

    assert release_engine.ask(scene, query, Progress(check=check)).error_code is ErrorCode.CANCELLED
    assert "prefix" in scene.features and "sam" not in scene.features
    assert release_engine.ask(scene, query).reply == facts["text"]


def test_a_suggestion_is_offered_only_if_the_model_finds_it(release, release_engine, monkeypatch):
    """The tiny model knows only its five questions, so the check is pointed at two of them."""
    engine, (denied, _, image) = release_engine, golden(release, "02-corrected")
    look_for, asked = engine.generator.generate, []

    def alternatives(checked_by):
        facts, _, checked_image = golden(release, checked_by)

        def ask_instead(_, things, progress):
            asked.append(things)
            prefix = engine.prefix(engine.observe(read_image(checked_image)), progress)
            return look_for(prefix, [engine.model.lmm.question_ids(facts["question"])], 64, 3)

        monkeypatch.setattr(engine, "look_for", ask_instead)
        answer = engine.ask(engine.observe(read_image(image)), Query(denied["question"], raw=True))
        assert answer.outcome is Outcome.ABSENT
        return answer.alternatives

    [offer] = alternatives("01-present")
    assert offer.mask.any() and offer.label == f"the {asked[0][0]}"
    assert asked[0][0] in denied["text"]
    assert alternatives("02-corrected") == []


def test_the_fixed_reply_benchmark_runs_at_a_tiny_size():
    from sesame_ros.evaluation.speed.cases import Asked
    from sesame_ros.evaluation.speed.timing import benchmark

    sizes = replace(random_7b.Sizes(), llama=(32, 64, 1, 2), clip=(16, 32, 2, 2), sam=(8, 32, 4, 1))
    engine = random_7b.random_engine(Runtime.choose("cpu", "float32"), sizes)
    case = np.zeros((48, 64, 3), np.uint8), [Asked("a cup"), Asked("a cat")]
    result = benchmark(engine, [case], fixed=True)
    for kind in ("new_frame", "follow_up"):
        assert result[f"{kind}_speedup"] == result["baseline"]["p50"] / result[kind]["p50"]
    assert "encode" in result["new_frame"]["stages"]
    assert "encode" not in result["follow_up"]["stages"]


def test_a_sliver_is_refused_before_it_is_scaled_up(release_engine):
    with pytest.raises(SesameError, match="5000x1") as raised:
        release_engine.model.lmm.preprocess(np.zeros((1, 5000, 3), np.uint8))
    assert raised.value.code is ErrorCode.BAD_IMAGE
