"""Reading and checking tensors. Nothing in a checkpoint is ever executed."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from sesame_ros.errors import SesameError
from sesame_ros.runtime.hub import name_some, weight_files


def open_shard(path: Path) -> dict[str, torch.Tensor]:
    """Tensors mapped from the file: they take no memory until they are read."""
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        return torch.load(path, map_location="cpu", mmap=True, weights_only=True)
    except pickle.UnpicklingError as error:
        raise SesameError(f"{path} holds more than tensors, so it is not loaded") from error
    except (OSError, RuntimeError, SafetensorError) as error:
        raise SesameError(
            f"{path} is missing, truncated or corrupt; copy or download it again "
            f"({str(error).splitlines()[0][:120]})"
        ) from error


def open_tensors(folder: Path) -> dict[str, torch.Tensor]:
    if not (files := weight_files(folder)):
        raise SesameError(f"{folder} holds no model.safetensors or pytorch_model.bin, nor shards")
    return {name: tensor for file in files for name, tensor in open_shard(file).items()}


def check_tensors(
    source: object, expected: Mapping[str, torch.Tensor], found: Mapping[str, torch.Tensor]
) -> None:
    faults = {
        "lacks": expected.keys() - found.keys(),
        "has unexpected": found.keys() - expected.keys(),
        "has wrongly shaped": {
            f"{name} ({tuple(found[name].shape)}, not {tuple(expected[name].shape)})"
            for name in expected.keys() & found.keys()
            if found[name].shape != expected[name].shape
        },
    }
    said = [f"{fault} tensors: {name_some(names)}" for fault, names in faults.items() if names]
    if said:
        raise SesameError(f"{source} {'; '.join(said)}")


def check_version(source: object, found: object, newest: int) -> None:
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise SesameError(
            f"{source} has format version {found}; this release reads up to version {newest}"
        )
