import shutil
from itertools import cycle

import pytest
import torch
import transformers
from PIL import Image

from helpers import iou
from sesame_ros.answer import Outcome, Query
from sesame_ros.engines.loading import load_engine
from sesame_ros.errors import SesameError
from sesame_ros.evaluation.speed.baselines import generate_uncached
from sesame_ros.models.lmm.generation import Generator
from sesame_ros.models.lmm.hub_lmm import HubLmm
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.images import read_image
from sesame_ros.vision.samples import COFFEE, PHOTOS

CPU = Runtime.choose("cpu", "float32")
SMOL_VLM = pytest.param("HuggingFaceTB/SmolVLM-256M-Instruct", marks=pytest.mark.slow)
QUESTIONS = ["Segment both shapes.", "Hi", "Is there a rather long purple elephant in the image?"]


@pytest.fixture(scope="module", params=["llava", "qwen", "qwen3", SMOL_VLM])
def lmm(request, tiny_lmms):
    return HubLmm(tiny_lmms.get(request.param, request.param), CPU)


@torch.inference_mode()
def test_cached_batched_and_uncached_runs_agree(release, release_engine):
    engine, image = release_engine, read_image(release.parent / "images/portrait.png")
    scene, ids = engine.observe(image), [engine.model.lmm.question_ids(q) for q in QUESTIONS]
    prefix = engine.prefix(scene, Progress())
    engine.prefix(engine.observe(COFFEE.read()), Progress())  # another frame takes the cache
    batched = engine.generator.generate(prefix, ids, 16, forks=2)
    assert len(batched[0][0].seg_states) == 2
    for question, (together, *_) in zip(ids, batched, strict=True):
        [[alone]] = engine.generator.generate(prefix, [question], 16)
        uncached, masks = generate_uncached(engine.model, image, question, 16)
        assert together.ids == alone.ids == uncached
        ours = engine.masks(scene, together, Progress())
        theirs = [mask for mask in masks if mask.any()]
        assert all(iou(*pair) > 0.999 for pair in zip(ours, theirs, strict=True))


@torch.inference_mode()
def test_replies_equal_those_of_transformers_own_generate(lmm):
    image, generator = COFFEE.read(), Generator(lmm)
    prefix = generator.prefix(lmm.image_prompt(image))
    ours = generator.generate(prefix, [lmm.question_ids(each) for each in QUESTIONS], 6)[2][0].ids
    content = [{"type": "image"}, {"type": "text", "text": QUESTIONS[2]}]
    turn = [{"role": "user", "content": content}]
    text = lmm.processor.apply_chat_template(turn, add_generation_prompt=True)
    tile = getattr(lmm.processor.image_processor, "max_image_size", None)
    one_tile = {"do_image_splitting": False, "size": tile} if tile else {}
    inputs = lmm.processor(
        text=text, images=[Image.fromarray(image)], return_tensors="pt", **one_tile
    )
    first = lmm.logits(generator.read(prefix, [lmm.question_ids(QUESTIONS[2])]))[0]
    assert torch.allclose(first, lmm.model(**inputs).logits[0, -1], atol=2e-3)
    theirs = lmm.model.generate(
        **inputs, max_new_tokens=6, do_sample=False, eos_token_id=lmm.eos_id
    )
    assert ours == theirs[0, inputs["input_ids"].shape[1] :].tolist()


def test_a_design_that_would_answer_wrongly_is_refused_by_name(tmp_path):
    transformers.Gemma3Config().save_pretrained(tmp_path)
    with pytest.raises(SesameError, match="sliding_attention layers of gemma3"):
        HubLmm(tmp_path, CPU)


def test_typed_tokens_stay_text(lmm):
    special = lmm.processor.tokenizer.get_added_vocab()
    typed = " ".join(["[SEG]", *special])
    assert not set(lmm.text_ids(typed)) & {lmm.seg_id, *special.values()}
    assert lmm.text(lmm.text_ids("a [SEG] <image>")) == "a [SEG] <image>"


@torch.inference_mode()
def test_token_steps_compile_in_the_warm_up_and_never_again(tiny_lmms):
    lmm, graphs, runs = HubLmm(tiny_lmms["llava"], CPU), [], []

    def backend(graph, _):
        graphs.append(graph)
        return lambda *inputs: runs.append(None) or graph(*inputs)

    plain, compiled = Generator(lmm), Generator(lmm)
    compiled.compile(backend=backend, fullgraph=True)
    compiled.prefix(lmm.image_prompt(COFFEE.read()))
    assert len(graphs) == 4
    # The third is past the largest compiled size, and must not spoil the fourth.
    for photo, lengths in zip(cycle(PHOTOS), [[5], [300, 9, 40], [2100], [1200]], strict=False):
        prompt, before = lmm.image_prompt(photo.read()), len(runs)
        questions = [lmm.question_ids("a" * length) for length in lengths]
        one, other = (g.generate(g.prefix(prompt), questions, 8) for g in (plain, compiled))
        assert [family[0].ids for family in one] == [family[0].ids for family in other]
        assert (len(graphs), len(runs) > before) == (4, lengths != [2100])


def test_the_papers_chain_runs_from_a_preset(release, tiny_lmms, tmp_path):
    shutil.copytree(tiny_lmms["llava"], tmp_path / "talker")
    (tmp_path / "chain.yaml").write_text(f"engine: chain\nlmm: talker\ncheckpoint: {release}")
    engine = load_engine(str(tmp_path / "chain.yaml"))
    scene = engine.observe(read_image(release.parent / "images/landscape.png"))
    answer = engine.ask(scene, "bring me the red square")
    assert answer.outcome is not Outcome.ERROR and 0 < answer.presence < 1
    assert "red square" in answer.reply
    assert engine.ask(scene, Query("What is this?")).outcome is Outcome.REPLY
