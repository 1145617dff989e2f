"""The release's architecture with random weights, to time a GPU without a 16 GB download."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace
from types import SimpleNamespace

import torch
from transformers import CLIPVisionConfig

from sesame_ros.engines.scene import Scene
from sesame_ros.engines.sesame import Manner, SesameEngine
from sesame_ros.models.lmm.model import SEG
from sesame_ros.models.lmm.release_lmm import ReleaseTokenizer
from sesame_ros.models.sesame.model import Sesame
from sesame_ros.models.sesame.release import build_empty
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.progress import Progress
from sesame_ros.runtime.quantize import bytes_needed

REPLY_TOKENS = 16


@dataclass(frozen=True)
class Sizes:
    """Width, inner width, layers and heads of each network."""

    llama: tuple[int, int, int, int] = (4096, 11008, 32, 32)
    clip: tuple[int, int, int, int] = (1024, 4096, 24, 16)
    sam: tuple[int, int, int, int] = (1280, 5120, 32, 16)


class _WordTokenizer(ReleaseTokenizer):
    """One token a word, and no end token, so that every reply runs to its full length."""

    def __init__(self) -> None:
        self.added = {SEG: 32000, "<im_start>": 32001, "<im_end>": 32002}
        self.pieces = SimpleNamespace(bos_id=lambda: 1, eos_id=lambda: -1)  # type: ignore[assignment]

    def encode(self, text: str) -> list[int]:
        return [zlib.crc32(word.encode()) % 32000 for word in text.split()]


def empty_model(sizes: Sizes) -> Sesame:
    names = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
    llama = dict(zip(names, sizes.llama, strict=True), vocab_size=32003, rms_norm_eps=1e-5)
    tower = CLIPVisionConfig(
        **dict(zip(names, sizes.clip, strict=True)), image_size=336, patch_size=14
    )
    width, _, depth, heads = sizes.sam
    shapes: dict[str, tuple[int, ...]] = {"image_encoder.pos_embed": (1, 64, 64, width)}
    for block in range(depth):
        reach = 27 if (block + 1) % (depth // 4) else 127
        shapes[f"image_encoder.blocks.{block}.attn.rel_pos_h"] = (reach, width // heads)
    return build_empty(llama, tower, _WordTokenizer(), shapes)


def random_engine(runtime: Runtime, sizes: Sizes) -> SesameEngine:
    model = empty_model(sizes)
    runtime.require(
        bytes_needed(model.state_dict(), runtime, 0), "the 7B model", "Use a larger GPU."
    )
    weights = {}
    for name, empty in model.state_dict().items():
        dtype = runtime.dtype if name.startswith(("lmm.", "sam.image_encoder.")) else None
        weights[name] = torch.empty_like(empty, device=runtime.device, dtype=dtype)
        weights[name].normal_(mean=float("norm" in name and name.endswith("weight")), std=0.02)
    model.load_state_dict(weights, assign=True)
    return SesameEngine(
        "random-7b", runtime, model.eval().requires_grad_(False).to(runtime.device), Manner()
    )


def fixed_answer(
    engine: SesameEngine, scene: Scene, question: list[int], progress: Progress
) -> None:
    """The engine's own steps, with a reply of a fixed length and one mask."""
    prefix = engine.prefix(scene, progress)
    progress.enter("see")
    reply = engine.generator.generate(prefix, [question], REPLY_TOKENS)[0][0]
    engine.masks(scene, replace(reply, seg_states=[prefix.image_states[-1, 1]]), progress)
