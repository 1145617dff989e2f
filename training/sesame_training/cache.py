"""Frozen encoders' outputs on disk, one file per photo."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Any

import torch


class TensorCache:
    """`producer` describes what made the tensors; another producer gets another folder."""

    def __init__(self, root: Path, producer: str) -> None:
        self._folder = root / hashlib.sha256(producer.encode()).hexdigest()[:16]
        self._folder.mkdir(parents=True, exist_ok=True)

    def _path(self, photo: Path) -> Path:
        return self._folder / f"{hashlib.sha256(photo.read_bytes()).hexdigest()[:32]}.pt"

    def read(self, photo: Path) -> Any:
        path = self._path(photo)
        return torch.load(path, weights_only=True) if path.exists() else None

    def write(self, photo: Path, value: Any) -> None:
        path = self._path(photo)
        partial = path.with_suffix(f".{os.getpid()}.partial")
        torch.save(value, partial)
        partial.replace(path)
