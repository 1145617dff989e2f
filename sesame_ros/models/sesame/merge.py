"""Fold a training output's adapter into its base weights."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from sesame_ros.errors import SesameError
from sesame_ros.models.lmm.hub_lmm import HubLmm
from sesame_ros.models.sesame import trained
from sesame_ros.models.sesame.release import save_release
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.files import replacing_in
from sesame_ros.runtime.hub import fetch

_LMM = "lmm"


def merge(folder: Path, out: Path, precision: str = "float32") -> None:
    """`out` works as a model without peft. Its `lmm/` is in the base model's own format."""
    if out.exists() and any(out.glob("[!.]*")):
        raise SesameError(f"{out} is not empty: choose another --out")
    base, manifest = trained.read_manifest(folder)
    model = trained.load_trained(folder, Runtime.choose("cpu", precision))
    state, outside = model.state_dict(), ("projection.", "sam.", "lmm.new_token.")
    heads = {name: state[name] for name in manifest["heads"] if name.startswith(outside)}
    notes = {key: manifest[key] for key in ("manner", "recipe", "scores", "uses_deepstack")}
    with replacing_in(out, last=trained.MANIFEST) as new:
        if isinstance(model.lmm, HubLmm):
            model.lmm.model.save_pretrained(new / _LMM)
            model.lmm.processor.save_pretrained(new / _LMM)
        else:
            save_release(model, fetch(base.lmm), base.tower, new / _LMM)
        trained.save_trained(new, replace(base, lmm=_LMM), heads, None, **notes)
