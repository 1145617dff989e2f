"""The checkpoint format of the authors' release."""

from __future__ import annotations

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from safetensors.torch import save_file
from torch import nn
from tqdm import tqdm
from transformers import CLIPVisionConfig, CLIPVisionModel

from sesame_ros.errors import SesameError
from sesame_ros.models.lmm.release_lmm import ReleaseLmm, ReleaseTokenizer
from sesame_ros.models.sam.model import Sam
from sesame_ros.models.sesame.model import Sesame
from sesame_ros.models.sesame.projections import TokenProjection
from sesame_ros.runtime.checkpoints import check_tensors, open_tensors
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import fetch, load_pretrained, read_json
from sesame_ros.runtime.quantize import MEMORY_ADVICE, bytes_needed, is_quantized, quantized_linear

_SAM = "model.visual_model."
# Our prefix and the release's. The first match counts.
_PREFIXES = [
    ("sam.", _SAM),
    ("projection.layers.", "model.text_hidden_fcs.0."),
    ("lmm.projector.", "model.mm_projector."),
    ("lmm.", ""),
]
_FLOAT32_PARTS = ("projection.", "sam.prompt_encoder.", "sam.mask_decoder.")


def is_release(folder: Path) -> bool:
    return (folder / "config.json").exists() and "mm_hidden_size" in read_json(
        folder / "config.json"
    )


def release_names(model: Sesame) -> dict[str, str]:
    """Each tensor's name in the release, and here. The vision tower is not part of it."""
    names = {}
    for name in model.state_dict():
        if not name.startswith("lmm.tower."):
            ours, theirs = next(pair for pair in _PREFIXES if name.startswith(pair[0]))
            names[theirs + name.removeprefix(ours)] = name
    return names


def build_empty(
    config: dict[str, Any],
    tower: CLIPVisionConfig,
    tokenizer: ReleaseTokenizer,
    shapes: Mapping[str, Sequence[int]],
) -> Sesame:
    """The model with its parameters on the meta device."""
    sam_shapes = {name.removeprefix(_SAM): shape for name, shape in shapes.items()}
    with init_empty_weights():
        lmm = ReleaseLmm(config, tower, tokenizer)
        return Sesame(lmm, TokenProjection(config["hidden_size"]), Sam(sam_shapes))


def tower_name(folder: Path) -> str:
    """The folder or hub id of the release's CLIP."""
    config = read_json(folder / "config.json")
    name = config.get("vision_tower") or config.get("mm_vision_tower", "")
    return str(folder / name) if name and (folder / name).is_dir() else name


def find_tower(folder: Path, override: str = "") -> Path:
    name = override or tower_name(folder)
    try:
        return fetch(name)
    except SesameError as error:
        raise SesameError(
            f"the vision tower {name!r} of {folder} is missing: {error}. "
            "Give its folder or hub id as the tower option (--tower, tower:=)."
        ) from error


def load_release(folder: Path, runtime: Runtime, bits: int = 0, tower: str = "") -> Sesame:
    config, tower_folder = read_json(folder / "config.json"), find_tower(folder, tower)
    tensors = {
        name: tensor
        for name, tensor in open_tensors(folder).items()
        if not name.endswith("rotary_emb.inv_freq")
    }
    tower_config = CLIPVisionConfig.from_pretrained(tower_folder)
    shapes = {name: tensor.shape for name, tensor in tensors.items()}
    model = build_empty(config, tower_config, ReleaseTokenizer(folder), shapes)
    names, empty = release_names(model), model.state_dict()
    check_tensors(folder, {theirs: empty[ours] for theirs, ours in names.items()}, tensors)
    runtime.require(bytes_needed(empty, runtime, bits), str(folder), MEMORY_ADVICE)

    # Tensors come in shard order, and a shard is unmapped when its last tensor is dropped.
    for name in tqdm(list(tensors), desc="Loading weights", leave=False, disable=None):
        _assign(model, names[name], tensors.pop(name), runtime, bits)
    model.lmm.tower = load_pretrained(CLIPVisionModel, tower_folder, dtype=runtime.dtype)
    return model.eval().requires_grad_(False).to(runtime.device)


def load_release_sam(folder: Path, runtime: Runtime) -> Sam:
    tensors = {
        n.removeprefix(_SAM): each for n, each in open_tensors(folder).items() if n.startswith(_SAM)
    }
    sam = Sam.from_tensors(folder, tensors)
    return sam.place(runtime, sam.size)


def _assign(model: Sesame, name: str, tensor: torch.Tensor, runtime: Runtime, bits: int) -> None:
    path, _, leaf = name.rpartition(".")
    if bits and name.startswith("lmm.model.") and is_quantized(name):
        model.set_submodule(path, quantized_linear(tensor, None, bits, runtime))
        return
    owner = model.get_submodule(path)
    dtype = torch.float32 if name.startswith(_FLOAT32_PARTS) else runtime.dtype
    value = tensor.to(runtime.device, dtype, copy=True)
    is_parameter = isinstance(getattr(owner, leaf), nn.Parameter)
    setattr(owner, leaf, nn.Parameter(value, requires_grad=False) if is_parameter else value)


def save_release(model: Sesame, source: Path, tower: str, out: Path) -> None:
    """Write `model` in the layout of `source`, the release that it was loaded from."""
    out.mkdir(parents=True, exist_ok=True)
    state = model.state_dict()
    tensors = {theirs: state[ours].contiguous() for theirs, ours in release_names(model).items()}
    save_file(tensors, out / "model.safetensors")
    config = read_json(source / "config.json")
    tower = tower or config.get("vision_tower") or config["mm_vision_tower"]
    if (source / tower).is_dir():
        tower = str((source / tower).resolve())
    config.update(vision_tower=tower, mm_vision_tower=tower)
    (out / "config.json").write_text(json.dumps(config, indent=2))
    for name in ("tokenizer.model", "added_tokens.json"):
        shutil.copyfile(source / name, out / name)
