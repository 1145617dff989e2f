"""The model under training: which parts learn, and how they are written out."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model

from sesame_ros.errors import DataError
from sesame_ros.models.sam.model import Sam
from sesame_ros.models.sesame import trained
from sesame_ros.runtime.checkpoints import open_shard
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import fetch
from sesame_training.recipe import SesameRecipe

# SAM's decoder has outputs that SESAME never reads.
_UNUSED = ("iou_prediction_head", *(f"output_hypernetworks_mlps.{index}" for index in (1, 2, 3)))


class Student:
    """`recipe.base.lmm` may be a release or an earlier training output. Neither is reset."""

    def __init__(self, recipe: SesameRecipe, runtime: Runtime) -> None:
        torch.manual_seed(recipe.seed)
        self.base, self._recipe, self.runtime = recipe.base, recipe, runtime
        start = fetch(recipe.base.lmm)
        manifest: dict[str, Any] = {"heads": [], "has_adapter": False, "manner": {}}
        if continues := (start / trained.MANIFEST).exists():
            self.base, manifest = trained.read_manifest(start)
        self.names_needs = manifest["manner"].get("names_needs", False) or any(
            source.kind == "needs" and source.weight for source in recipe.mixture
        )
        self._inherited: list[str] = manifest["heads"]
        if refines := recipe.base.projection == "choice" != self.base.projection:
            if self.base.projection != "box":
                raise DataError(f"choice builds on the box projection, which {start} lacks")
            self.base = replace(recipe.base, lmm=self.base.lmm, tower=self.base.tower)
            self._inherited = [name for name in self._inherited if not name.startswith("sam.")]
        self.model = model = trained.build(self.base, runtime)
        lmm = model.lmm
        tables = [lmm.decoder.get_input_embeddings(), lmm.head] * (recipe.embeddings == "all")
        for table in tables:
            table.float()
        if refines:
            kept = open_shard(start / trained.HEADS)
            model.load_state_dict({name: kept[name] for name in self._inherited}, strict=False)
        elif continues:
            trained.load_heads(model, start)
        model.requires_grad_(False)
        if manifest["has_adapter"]:
            self.adapted = trained.load_adapter(model, start, trainable=True)
        else:
            lora = recipe.lora
            config = LoraConfig(
                r=lora.rank,
                lora_alpha=lora.alpha,
                lora_dropout=lora.dropout,
                target_modules=lora.targets,
            )
            try:
                self.adapted = get_peft_model(lmm.decoder, config)
            except ValueError as error:
                raise DataError(f"lora.targets: {error}") from error
        for part in filter(None, [model.projection, lmm.new_token, *tables]):
            part.requires_grad_(True)
        if isinstance(model.sam, Sam):
            for name, parameter in model.sam.mask_decoder.named_parameters():
                parameter.requires_grad_(recipe.decoder_rate > 0 and not name.startswith(_UNUSED))
        if recipe.gradient_checkpointing:
            lmm.decoder.gradient_checkpointing_enable({"use_reentrant": False})
        self.learning(False)

    def learning(self, on: bool) -> None:
        self.model.lmm.decoder.train(on)
        self.model.projection.train(on)

    @property
    def parameters(self) -> dict[str, torch.nn.Parameter]:
        return {name: each for name, each in self.model.named_parameters() if each.requires_grad}

    def optimiser(self) -> torch.optim.Optimizer:
        recipe = self._recipe
        rates = {
            "lmm.new_token.": recipe.projection_rate,
            "projection.": recipe.projection_rate,
            "sam.": recipe.decoder_rate,
            "": 1.0,
        }
        groups: dict[str, list[torch.nn.Parameter]] = {}
        for name, parameter in self.parameters.items():
            groups.setdefault(next(filter(name.startswith, rates)), []).append(parameter)
        return torch.optim.AdamW(
            [{"params": group, "rate": rates[prefix]} for prefix, group in groups.items()],
            betas=(0.9, 0.95),
            weight_decay=0.0,
            fused=True,
        )

    def heads(self) -> dict[str, torch.Tensor]:
        names = [*self._inherited, *(name for name in self.parameters if "lora_" not in name)]
        state = self.model.state_dict()
        return {n: state[n].half() if self._recipe.half_size_output else state[n] for n in names}

    def save(self, out: Path, **notes: Any) -> None:
        trained.save_trained(out, self.base, self.heads(), self.adapted, **notes)
