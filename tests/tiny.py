"""Real architectures with tiny random weights, and a dataset of coloured squares."""

import json
import pickle
import shutil

import numpy as np
import torch
import transformers as hf
from PIL import Image
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from sesame_ros.data.datasets import COCO_PHOTOS

WIDTHS = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
TEXT = {**WIDTHS, "num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.2}
# Wide enough to learn the squares early in a run, whatever the seed or the processor's rounding.
LEARNER = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
LEARNER |= {"num_attention_heads": 4, "num_key_value_heads": 4, "initializer_range": 0.12}
COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}


def tokenizer(*special):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: id_ for id_, letter in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.add_special_tokens(["<end>", *special])
    return hf.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<end>")


def chat_template(image):
    return (
        "{% for m in messages %}{{ m.role[0] }}:{% for part in m.content %}"
        "{{ part.text if part.type == 'text' else '" + image + "' }}{% endfor %}<end>{% endfor %}"
        "{% if add_generation_prompt %}a:{% endif %}"
    )


def _save(folder, model_class, config, processor=None):
    torch.manual_seed(0)
    model_class(config).save_pretrained(folder)
    if processor:
        processor.save_pretrained(folder)
    return folder


def llava(folder):
    words = tokenizer("<image>")
    config = hf.LlavaConfig(
        vision_config=hf.CLIPVisionConfig(
            **WIDTHS, num_attention_heads=2, image_size=32, patch_size=8
        ),
        text_config=hf.LlamaConfig(**LEARNER, vocab_size=len(words)),
        image_token_index=words.convert_tokens_to_ids("<image>"),
    )
    processor = hf.LlavaProcessor(
        hf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32),
        words,
        patch_size=8,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=chat_template("<image>"),
    )
    return _save(folder, hf.LlavaForConditionalGeneration, config, processor)


def _qwen(folder, family, text, vision, patch_size):
    marks = ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>", "<|video_pad|>"]
    words = tokenizer(*marks)
    names = ("vision_start", "image", "vision_end", "video")
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}
    config = getattr(hf, f"{family}Config")(
        text_config={**TEXT, **text, "vocab_size": len(words), "rope_parameters": rope},
        vision_config={"hidden_size": 32, "num_heads": 2, **vision},
        **{
            f"{name}_token_id": words.convert_tokens_to_ids(mark)
            for name, mark in zip(names, marks, strict=True)
        },
    )
    size = {"shortest_edge": (4 * patch_size) ** 2, "longest_edge": (8 * patch_size) ** 2}
    processor = getattr(hf, f"{family}Processor")(
        hf.Qwen2VLImageProcessor(size=size, patch_size=patch_size),
        words,
        getattr(hf, f"{family}VideoProcessor")(),
        chat_template=chat_template("".join(marks[:3])),
    )
    return _save(folder, getattr(hf, f"{family}ForConditionalGeneration"), config, processor)


def qwen(folder):
    return _qwen(folder, "Qwen2VL", {}, {"depth": 1, "embed_dim": 32}, 14)


def qwen3(folder):
    vision = {"depth": 2, "intermediate_size": 32, "out_hidden_size": 32}
    vision |= {"deepstack_visual_indexes": [0, 1], "initializer_range": 0.2}
    return _qwen(folder, "Qwen3VL", {"head_dim": 16}, vision, 16)


def llama(folder):
    words = tokenizer()
    words.chat_template = "{{ messages[0].content }}<end>"
    return _save(folder, hf.LlamaForCausalLM, hf.LlamaConfig(**TEXT, vocab_size=len(words)), words)


def sam(folder):
    encoder = {"hidden_size": 16, "mlp_dim": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    encoder |= {"image_size": 256, "global_attn_indexes": [1], "initializer_range": 0.05}
    config = hf.SamConfig(vision_config=encoder, prompt_encoder_config={"image_size": 256})
    torch.manual_seed(0)  # for the parameters that are not set below
    model = hf.SamModel(config)
    generator = torch.Generator().manual_seed(0)
    for name, parameter in model.named_parameters():
        if "positional_embedding" in name:
            parameter.data.normal_(generator=generator)
        elif parameter.ndim > 1:
            parameter.data.normal_(std=parameter[0].numel() ** -0.5, generator=generator)
    model.save_pretrained(folder)
    return folder


def dataset(root, splits=("train",) * 3 + ("val",) * 3):
    """Each photo has a square on each side. Their colours are true, and the third is false."""
    folder, photos = root / "refer_seg/fprefcoco", root / "refer_seg" / COCO_PHOTOS
    folder.mkdir(parents=True)
    photos.mkdir(parents=True)
    refs, images, annotations, names = [], [], [], list(COLOURS)
    for image_id, split in enumerate(splits):
        pixels = np.full((48, 64, 3), 120 + image_id % 100, np.uint8)
        name = f"COCO_train2014_{image_id:012d}.jpg"
        images.append({"id": image_id, "file_name": name, "width": 64, "height": 48})
        for side, x in enumerate((4, 36)):
            colour, absent = names[(image_id + side) % 3], names[(image_id + 2) % 3]
            pixels[12:36, x : x + 24] = COLOURS[colour]
            ids = {"image_id": image_id, "category_id": 1}
            outline = [x, 12, x + 24, 12, x + 24, 36, x, 36]
            annotations.append(
                {"id": len(refs), **ids, "segmentation": [outline], "bbox": [x, 12, 24, 24]}
            )
            false = {"sent": f"{absent} box", "gt_sent": f"{colour} box", "kind": "attribute"}
            sentences = [{"sent": f"{colour} box"}, {**false, "is_false_premise": True}]
            refs.append({"ref_id": len(refs), "ann_id": len(refs), "split": split, **ids})
            refs[-1]["sentences"] = sentences[: 2 - side]
        Image.fromarray(pixels).save(photos / name, quality=95)
    categories = [{"id": 1, "name": "box"}, {"id": 2, "name": "ball"}]
    instances = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "instances.json").write_text(json.dumps(instances))
    (folder / "refs(berkeley_exclude_unified).p").write_bytes(pickle.dumps(refs, protocol=2))
    return root


def recipe(folder, lmm, sam_folder, **changes):
    values = {
        "base": {"lmm": str(lmm), "sam": str(sam_folder), "sam_size": 256},
        "mixture": [{"kind": "referring", "datasets": ["fprefcoco"], "true_share": 0.6}],
        "steps": 4,
        "batch": 1,
        "accumulation": 1,
        "questions_per_photo": 6,
        "masks_per_photo": 2,
        "wording": "brief",
        "max_reply_tokens": 32,
        "lora": {"rank": 16, "alpha": 32, "targets": ["q_proj", "v_proj", "up_proj", "down_proj"]},
        "losses": {"decision": 1},
        "learning_rate": 4e-3,
        "decoder_rate": 0.05,
        "projection_rate": 1.5,
        "warmup_steps": 5,
        "precision": "float32",
        "cache_features": True,
        "validation": {"split": "val", "limit": 3},
    }
    (path := folder / "recipe.yaml").write_text(json.dumps(values | changes))
    return path


def every_source(root, recipe):
    """The squares, under each name and in each format that a shipped recipe asks for."""
    first = dataset(root, ("train",) * 3 + ("dev",)) / "refer_seg/fprefcoco"
    instances = json.loads((first / "instances.json").read_text())
    refs = pickle.loads((refs_path := next(first.glob("refs*"))).read_bytes())
    for each in (*refs[4:], *instances["annotations"][4:]):  # another sort, to borrow from
        each["category_id"] = 2
    refs_path.write_bytes(pickle.dumps(refs))
    (first / "instances.json").write_text(json.dumps(instances))
    for part in getattr(recipe, "mixture", [recipe]):
        for name in set(part.datasets) - {"ReasonSeg"}:
            if not (first.parent / name).exists():
                shutil.copytree(first, first.parent / name)
    for link in ("refer_seg/images/saiapr_tc-12", "coco/train2017"):
        (root / link).parent.mkdir(exist_ok=True)
        (root / link).symlink_to(root / "refer_seg" / COCO_PHOTOS)
    name, box = instances["images"][0]["file_name"], instances["annotations"][0]
    turns = [{"from": "human", "value": "<image>\nWhat is it?"}, {"from": "gpt", "value": "Boxes."}]
    shape = {"label": "target", "points": np.reshape(box["segmentation"], (-1, 2)).tolist()}
    files = {
        "llava_dataset/llava_instruct_150k.json": [{"image": name, "conversations": turns}],
        "train-photo-boxes.json": {"0": instances["annotations"][:2]},
        "refcocog-train-boxes.jsonl": {"file_name": name, "sent": "left box", "bbox": box["bbox"]},
        "reason_seg/ReasonSeg/train/a.json": {
            "text": ["What is red?"],
            "is_sentence": True,
            "shapes": [shape],
            "false_premise_QA": [["What barks?", True, "No dog is here."]],
        },
    }
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(json.dumps(content))
    shutil.copy(root / "coco/train2017" / name, root / "reason_seg/ReasonSeg/train/a.jpg")
    return root
