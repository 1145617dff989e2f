"""What the speed-ups are measured against."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from sesame_ros.models.lmm.model import branching_mask
from sesame_ros.models.sesame.model import Sesame
from sesame_ros.runtime.hub import fetch, load_pretrained

STOCK = (
    "one stock transformers pass each of SmolVLM-256M (one tile), DETR and SAM ViT-B, "
    "in float32 at default sizes"
)
ORIGINAL = (
    "the original's method: no KV cache, so the vision tower runs for every token, "
    "and SAM's encoder for every query"
)
PEER = "stock OWL-ViT B/32, then stock SAM ViT-B on its best box, in float32 at default sizes"
_STOCK_MODELS = {
    "HuggingFaceTB/SmolVLM-256M-Instruct": "AutoModelForImageTextToText",
    "facebook/detr-resnet-50": "AutoModelForObjectDetection",
    "facebook/sam-vit-base": "SamModel",
}


def stock_passes(device: torch.device) -> Callable[[np.ndarray, str], None]:
    processors = [transformers.AutoProcessor.from_pretrained(fetch(name)) for name in _STOCK_MODELS]
    models = [
        load_pretrained(getattr(transformers, kind), name, dtype=torch.float32).to(device)
        for name, kind in _STOCK_MODELS.items()
    ]

    def run(image: np.ndarray, text: str) -> None:
        picture = Image.fromarray(image)
        content = [{"type": "image"}, {"type": "text", "text": f"Is there {text} in the image?"}]
        prompt = processors[0].apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        extras: list[dict[str, Any]] = [
            {"text": prompt, "do_image_splitting": False},
            {},
            {"input_boxes": [[[0, 0, picture.width // 2, picture.height // 2]]]},
        ]
        for processor, model, extra in zip(processors, models, extras, strict=True):
            model(**processor(images=[picture], return_tensors="pt", **extra).to(device))

    return run


def stock_owl_and_sam(device: torch.device) -> Callable[[np.ndarray, str], None]:
    """The pairing behind NanoOWL and NanoSAM, without their distillation or TensorRT."""
    names = {
        "google/owlvit-base-patch32": transformers.OwlViTForObjectDetection,
        "facebook/sam-vit-base": transformers.SamModel,
    }
    for_owl, for_sam = (transformers.AutoProcessor.from_pretrained(fetch(name)) for name in names)
    owl, sam = (
        load_pretrained(kind, name, dtype=torch.float32).to(device) for name, kind in names.items()
    )

    def run(image: np.ndarray, text: str) -> None:
        picture = Image.fromarray(image)
        asked = for_owl(images=picture, text=[[text]], truncation=True, return_tensors="pt")
        [found] = for_owl.post_process_grounded_object_detection(
            owl(**asked.to(device)), threshold=0, target_sizes=[image.shape[:2]]
        )
        box = found["boxes"][found["scores"].argmax()].tolist()
        sam(**for_sam(images=picture, input_boxes=[[box]], return_tensors="pt").to(device))

    return run


def generate_uncached(
    model: Sesame, image: np.ndarray, question: list[int], max_tokens: int
) -> tuple[list[int], list[np.ndarray]]:
    """The reply's ids and its masks, recomputing everything for each token."""
    lmm, ids, seg_states = model.lmm, list(question), []
    for _ in range(max_tokens):
        prompt = lmm.image_prompt(image)
        inputs = torch.cat([lmm.embed_image_prompt(prompt), lmm.embed(torch.tensor(ids))])
        positions = torch.cat([prompt.positions, prompt.text_positions(torch.arange(len(ids)))], 1)
        causal = branching_mask(len(inputs), [])
        states = lmm.states(
            inputs[None],
            positions[:, None].to(lmm.device),
            causal[None].to(lmm.device),
            None,
            [prompt],
        )[0]
        ids.append(int(lmm.logits(states[-1]).argmax()))
        seg_states += [states[-1]] * (ids[-1] == lmm.seg_id)
        if ids[-1] == lmm.eos_id:
            break
    encoded, masks = model.sam.encode(image), []
    if seg_states:
        image_states = torch.stack([inputs, states], 1)[: len(prompt.ids)][prompt.is_image]
        masks = model.masks(torch.stack(seg_states), image_states, encoded)
    return ids[len(question) :], masks
