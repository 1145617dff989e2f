"""Find a model's folder: on disk, in the Hugging Face cache, or by download."""

from __future__ import annotations

import hashlib
import io
import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from tqdm import tqdm

from sesame_ros.errors import SesameError
from sesame_ros.runtime.cache import check_once, digest_of
from sesame_ros.runtime.revisions import revision_of

log = logging.getLogger(__name__)
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_WEIGHT_FILES = {
    "model.safetensors": "*.safetensors",
    "pytorch_model.bin": "pytorch_model*.bin",
}


def weight_files(folder: Path) -> list[Path]:
    """The files that hold the weights, or should, by the index. Empty with no sign of any."""
    for name in _WEIGHT_FILES:
        if (index := folder / f"{name}.index.json").exists():
            shards = [
                folder / shard for shard in sorted({*read_json(index)["weight_map"].values()})
            ]
            # Hub repositories often hold both formats, of which one was downloaded.
            if any(shard.exists() for shard in shards):
                return shards
        if (folder / name).exists():
            return [folder / name]
    return []


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SesameError(f"cannot read {path}: {error}") from error


def is_hub_id(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)) and not Path(name).exists()


def fetch(name: str | Path) -> Path:
    """The folder of a model given by path or hub id. A cached model needs no network."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if not is_hub_id(str(name)):
        raise SesameError(f"{str(name)!r} is neither a folder nor a hub id such as owner/name")
    folder = cached(str(name)) or _download(str(name))
    check_once("download", weight_files(folder), lambda: _check_download(folder))
    return folder


def _check_download(folder: Path) -> None:
    """The hub's cache names a large file by its SHA-256, but never checks it."""
    for blob in (file.resolve() for file in weight_files(folder)):
        with blob.open("rb") as file:
            os.fsync(file.fileno())  # or a power cut could still damage what has passed
        if len(blob.name) == 64 and digest_of(blob, hashlib.sha256()) != blob.name:
            raise SesameError(f"{blob} is damaged: delete it, and it will be downloaded again")


def cached(hub_id: str) -> Path | None:
    """The model's folder, if all of it is in the cache."""
    for weights in _WEIGHT_FILES.values():
        try:
            folder = _snapshot(hub_id, [*_SMALL_FILES, weights], local_files_only=True)
        except OSError:
            continue
        if (files := weight_files(Path(folder))) and all(file.exists() for file in files):
            return Path(folder)
    return None


def plan_download(hub_id: str) -> tuple[list[str], int]:
    """The patterns of the files to fetch, and the bytes that are missing. Asks the hub."""
    with _naming(hub_id):
        for weights in _WEIGHT_FILES.values():
            patterns = [*_SMALL_FILES, weights]
            plan = _snapshot(hub_id, patterns, dry_run=True, tqdm_class=_one_bar(None))
            if any(Path(file.filename).match(weights) for file in plan):
                return patterns, sum(file.file_size for file in plan if file.will_download)
    raise SesameError(f"{hub_id} holds no safetensors or PyTorch weights")


def _download(hub_id: str) -> Path:
    patterns, size = plan_download(hub_id)
    log.warning("Downloading %s: %.2f GB", hub_id, size / 1e9)
    bar = tqdm(total=size, unit="B", unit_scale=True, leave=False, disable=None, position=0)
    with _naming(hub_id), bar:
        return Path(_snapshot(hub_id, patterns, tqdm_class=_one_bar(bar)))


def _one_bar(shown: tqdm[Any] | None) -> type[tqdm[Any]]:
    """The hub client opens bars for files, bytes received and bytes written. This shows one."""

    class Silent(tqdm):  # type: ignore[type-arg]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.update(file=io.StringIO(), disable=False)  # a disabled bar does not count
            super().__init__(*arguments, **options)

        def update(self, n: Any = 1) -> None:
            super().update(n)
            if shown is not None and self.unit == "B":
                shown.update(max(self.n - shown.n, 0))

    return Silent


@contextmanager
def _naming(hub_id: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub client raises its HTTP library's types too
        cause = (str(error).strip() or repr(error)).splitlines()[0]
        raise SesameError(
            f"{hub_id} is not a folder, is not in the cache, and cannot be downloaded: {cause}"
        ) from error


def _snapshot(hub_id: str, patterns: list[str], **options: Any) -> Any:
    options |= {"allow_patterns": patterns, "ignore_patterns": ["*/*"]}
    return snapshot_download(hub_id, revision=revision_of(hub_id), **options)


def quieten_transformers() -> None:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def load_pretrained(model_class: Any, name: str | Path, **options: Any) -> Any:
    """`from_pretrained` that refuses to fill missing tensors with random weights.

    The class may be given by its name in transformers, which is then imported only now.
    """
    import transformers

    quieten_transformers()
    if isinstance(model_class, str):
        model_class = getattr(transformers, model_class)
    model, report = model_class.from_pretrained(
        fetch(name), output_loading_info=True, trust_remote_code=False, **options
    )
    if report["missing_keys"]:
        raise SesameError(f"{name} lacks tensors: {name_some(report['missing_keys'])}")
    return model


def name_some(names: Any, most: int = 8) -> str:
    names = sorted(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" * (len(names) > most))
