"""Frozen encoders' outputs on disk, one file per photo."""

from __future__ import annotations

import hashlib
import zipfile
from pathlib import Path
from typing import Any

import torch

from sesame_ros.runtime.files import replacing


class TensorCache:
    """`producer` describes what made the tensors; another producer gets another folder."""

    def __init__(self, root: Path, producer: str) -> None:
        self._folder = root / hashlib.sha256(producer.encode()).hexdigest()[:16]
        self._folder.mkdir(parents=True, exist_ok=True)

    def _path(self, photo: Path) -> Path:
        return self._folder / f"{hashlib.sha256(photo.read_bytes()).hexdigest()[:32]}.pt"

    def read(self, photo: Path) -> Any:
        """None if they are missing or damaged. torch writes checksums, but never reads them."""
        try:
            with zipfile.ZipFile(path := self._path(photo)) as archive:
                is_whole = archive.testzip() is None
        except (FileNotFoundError, zipfile.BadZipFile):
            return None
        return torch.load(path, weights_only=True) if is_whole else None

    def write(self, photo: Path, value: Any) -> None:
        with replacing(self._path(photo)) as partial:
            torch.save(value, partial)
