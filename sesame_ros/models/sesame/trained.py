"""The folder that training writes: a peft adapter and the heads, on top of named base models."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from sesame_ros.errors import SesameError
from sesame_ros.migrations.trained_sesame import upgrade
from sesame_ros.models.lmm.hub_lmm import HubLmm
from sesame_ros.models.regions.detectors import Detector
from sesame_ros.models.sam.model import Sam
from sesame_ros.models.sam2.drawer import Sam2Drawer, is_sam2
from sesame_ros.models.sesame.choice import DETECTOR_SIZE, ChoiceProjection
from sesame_ros.models.sesame.model import Sesame
from sesame_ros.models.sesame.projections import BoxProjection, TokenProjection
from sesame_ros.models.sesame.release import is_release, load_release, load_release_sam, tower_name
from sesame_ros.runtime.checkpoints import check_tensors, check_version, open_shard
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.files import replacing_in
from sesame_ros.runtime.hub import cached, fetch, is_hub_id, read_json

FORMAT_VERSION = 3
MANIFEST, HEADS, ADAPTER = "sesame.json", "heads.safetensors", "adapter"
PROJECTIONS = ("token", "box", "choice")


@dataclass
class Base:
    """The pretrained parts. A release-format `lmm` brings its own SAM and projection."""

    lmm: str
    sam: str = "facebook/sam-vit-base"
    sam_size: int = 1024
    projection: str = "token"
    tower: str = ""
    detector: str = "facebook/detr-resnet-50"  # proposes the boxes, for the choice projection


def build(base: Base, runtime: Runtime, bits: int = 0) -> Sesame:
    """A release as it is, or a new SESAME whose projection and [SEG] token are untrained."""
    if is_release(folder := fetch(base.lmm)):
        if base.projection == "choice":
            raise SesameError(f"{base.lmm} brings its own projection: start choice from LLaVA")
        return load_release(folder, runtime, bits, base.tower)
    if base.projection not in PROJECTIONS:
        raise SesameError(f"projection {base.projection!r} is not one of {', '.join(PROJECTIONS)}")
    if base.projection == "token" and is_sam2(base.sam):
        raise SesameError(f"{base.sam} only draws boxes: use the projection box or choice")
    # These first: building their TensorRT engines wants the GPU to itself.
    drawer = Sam2Drawer(base.sam, runtime, base.sam_size) if is_sam2(base.sam) else None
    chooses = base.projection == "choice"
    detector = Detector(base.detector, runtime, DETECTOR_SIZE) if chooses else None
    lmm = HubLmm(folder, runtime, bits)
    lmm.add_seg_token()
    plain = TokenProjection if base.projection == "token" else BoxProjection
    projection = ChoiceProjection(lmm, detector) if detector else plain(lmm.head.in_features)
    sam = drawer or Sam.from_hub(base.sam, runtime, base.sam_size)
    return Sesame(lmm, projection.to(runtime.device), sam).eval()


def read_manifest(folder: Path) -> tuple[Base, dict[str, Any]]:
    manifest = read_json(folder / MANIFEST)
    check_version(folder, manifest.get("format_version"), FORMAT_VERSION)
    manifest = upgrade(manifest)
    base = Base(**manifest["base"])
    if (folder / base.lmm).is_dir():  # a merged model keeps its LMM inside
        base.lmm = str((folder / base.lmm).resolve())
    return base, manifest


def load_heads(model: Sesame, folder: Path) -> None:
    heads, state = open_shard(folder / HEADS), model.state_dict()
    # Whatever the base models do not provide must come from here, or it would stay random.
    own = ("projection.", "lmm.new_token.")
    expected = {
        name: tensor
        for name, tensor in state.items()
        if name in read_manifest(folder)[1]["heads"] or name.startswith(own)
    }
    check_tensors(folder / HEADS, expected, heads)
    model.load_state_dict(heads, strict=False)


def load_adapter(model: Sesame, folder: Path, trainable: bool = False) -> Any:
    """Put the folder's LoRA into the model's decoder, and return peft's handle on it."""
    from peft import PeftModel, get_peft_model_state_dict

    saved = open_shard(folder / ADAPTER / "adapter_model.safetensors")
    # Read on the CPU: peft would read it onto the first GPU, whichever device the model is on.
    adapted = PeftModel.from_pretrained(
        model.lmm.decoder, folder / ADAPTER, is_trainable=trainable, torch_device="cpu"
    )
    check_tensors(
        folder / ADAPTER, get_peft_model_state_dict(adapted, save_embedding_layers=False), saved
    )
    return adapted


def load_trained(folder: Path, runtime: Runtime, bits: int = 0, tower: str = "") -> Sesame:
    base, manifest = read_manifest(folder)
    base.tower = tower or base.tower
    model = build(base, runtime, bits)
    if isinstance(model.lmm, HubLmm):
        model.lmm.uses_deepstack = manifest["uses_deepstack"]
    load_heads(model, folder)
    if manifest["has_adapter"]:
        adapted = load_adapter(model, folder)
        if not bits:  # merging into quantised weights would round the adapter away
            adapted.merge_and_unload()
    return model.eval().requires_grad_(False)


def save_trained(
    folder: Path, base: Base, heads: dict[str, torch.Tensor], adapted: Any, **notes: Any
) -> None:
    """`notes`, such as the recipe and the scores, go into the manifest."""
    manifest = {
        "format_version": FORMAT_VERSION,
        "base": asdict(base),
        "has_adapter": adapted is not None,
        "uses_deepstack": True,
        **notes,
        "heads": sorted(heads),
    }
    with replacing_in(folder, last=MANIFEST) as new:
        save_file({name: each.detach().cpu().clone() for name, each in heads.items()}, new / HEADS)
        if adapted is not None:
            adapted.peft_config["default"].base_model_name_or_path = base.lmm
            adapted.save_pretrained(new / ADAPTER, save_embedding_layers=False)
            (new / ADAPTER / "README.md").unlink(missing_ok=True)  # peft's blank model card
        (new / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")


def hub_parts(checkpoint: str, tower: str = "") -> list[str]:
    """The models that a training output or a release is built on, if it is on this machine."""
    folder = cached(checkpoint) if is_hub_id(checkpoint) else Path(checkpoint).expanduser()
    if folder and is_release(folder):
        return [tower or tower_name(folder)]
    if not folder or not (folder / MANIFEST).exists():
        return []
    base, _ = read_manifest(folder)
    if of_a_release := hub_parts(base.lmm, tower or base.tower):
        return [base.lmm, *of_a_release]
    return [base.lmm, base.sam, *[base.detector] * (base.projection == "choice")]


def load_base_sam(checkpoint: str, runtime: Runtime) -> Sam | Sam2Drawer:
    """The pretrained SAM of a training output or a release, without the rest of it."""
    if ((folder := fetch(checkpoint)) / MANIFEST).exists():
        base, _ = read_manifest(folder)
        if not is_release(folder := fetch(base.lmm)):
            load = Sam2Drawer if is_sam2(base.sam) else Sam.from_hub
            return load(base.sam, runtime, base.sam_size)
    return load_release_sam(folder, runtime)
