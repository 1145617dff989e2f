"""Stock grounding models in the cascade: OWL-ViT with its real weights, the others tiny."""

import pytest
import transformers as hf

from sesame_ros import Outcome, load
from sesame_ros.engines.cascade.stock import boxes_in
from sesame_ros.runtime.hub import fetch
from sesame_ros.vision.samples import COFFEE

OWL = "google/owlvit-base-patch32"
TOWER = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}


def cascade(folder, model, sam, threshold=0.1):
    lines = f"grounding_model: {model}\ngrounding_threshold: {threshold}\nsam: {sam}\nsam_size: 256"
    (folder / "stock.yaml").write_text(f"engine: cascade\ngrounder: stock\n{lines}")
    engine = load(str(folder / "stock.yaml"), device="cpu", precision="float32")
    return engine, engine.observe(COFFEE.read())


def owlv2(folder):
    vision = {**TOWER, "num_hidden_layers": 1, "image_size": 64}
    config = hf.Owlv2Config(
        text_config={**TOWER, "num_hidden_layers": 1}, vision_config=vision, projection_dim=32
    )
    hf.Owlv2ForObjectDetection(config).save_pretrained(folder)
    images = hf.Owlv2ImageProcessor(size={"height": 64, "width": 64})
    hf.Owlv2Processor(images, hf.AutoTokenizer.from_pretrained(fetch(OWL))).save_pretrained(folder)


def grounding_dino(folder):
    words = hf.BertTokenizer(
        {word: n for n, word in enumerate("[PAD] [UNK] [CLS] [SEP] [MASK] . cup".split())}
    )
    swin = hf.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, out_indices=[2, 3, 4])
    text = hf.BertConfig(**TOWER, num_hidden_layers=1, vocab_size=8)
    sizes = {"encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    config = hf.GroundingDinoConfig(
        backbone_config=swin, text_config=text, num_queries=4, d_model=32, **sizes
    )
    hf.GroundingDinoForObjectDetection(config).save_pretrained(folder)
    images = hf.GroundingDinoImageProcessor(size={"shortest_edge": 128, "longest_edge": 192})
    hf.GroundingDinoProcessor(images, words).save_pretrained(folder)


def sam3(folder):
    one = {**TOWER, "num_layers": 1}
    backbone = {**TOWER, "num_hidden_layers": 1, "image_size": 112, "window_size": 4}
    config = hf.Sam3Config(
        vision_config={
            "backbone_config": hf.Sam3ViTConfig(**backbone, global_attn_indexes=[]),
            "fpn_hidden_size": 32,
        },
        text_config={**TOWER, "num_hidden_layers": 1, "max_position_embeddings": 32},
        geometry_encoder_config=one,
        detr_encoder_config=one,
        detr_decoder_config={**one, "num_queries": 4},
        mask_decoder_config={"hidden_size": 32, "num_attention_heads": 2},
    )
    hf.Sam3Model(config).save_pretrained(folder)
    images = hf.Sam3ImageProcessor(size={"height": 112, "width": 112})
    hf.Sam3Processor(images, hf.AutoTokenizer.from_pretrained(fetch(OWL))).save_pretrained(folder)


@pytest.mark.slow
def test_stock_owl_vit_finds_the_cup_and_no_elephant(tmp_path):
    engine, scene = cascade(tmp_path, OWL, "facebook/sam-vit-base")
    answer = engine.ask(scene, "bring me the cup")
    assert answer.outcome is Outcome.FOUND
    assert answer.mask[15:310, 165:415].sum() > 0.6 * answer.mask.sum()
    assert engine.ask(scene, "the elephant").outcome is Outcome.ABSENT


@pytest.mark.parametrize("write", [owlv2, grounding_dino, sam3])
def test_each_family_of_detector_gives_boxes(write, tiny_sam, tmp_path):
    hf.set_seed(0)
    write(tmp_path / "model")
    engine, scene = cascade(tmp_path, tmp_path / "model", tiny_sam, threshold=0.001)
    answer = engine.ask(scene, "the cup")
    assert (answer.error_msg, answer.presence >= 0.5) == ("", True)


@pytest.mark.parametrize("family", ["qwen", "qwen3"])
def test_qwen_is_asked_in_words(family, tiny_lmms, tiny_sam, tmp_path):
    engine, scene = cascade(tmp_path, tiny_lmms[family], tiny_sam)
    answer = engine.ask(scene, "the box")
    assert (answer.error_msg, answer.instances) == ("", [])  # random weights write no box
    assert answer.outcome is (Outcome.ABSENT if answer.presence < 0.3 else Outcome.UNCERTAIN)
    assert 0 < answer.presence < 1


def test_boxes_are_read_from_either_of_qwens_formats():
    reply = '[{"bbox_2d": [100, 200, 500, 1000]}, {"bbox_2d": [9, 9, 1, 1]}] cup(0,50),(250,750)'
    assert [each.box for each in boxes_in(reply)] == [[0.1, 0.2, 0.5, 1.0], [0.0, 0.05, 0.25, 0.75]]
