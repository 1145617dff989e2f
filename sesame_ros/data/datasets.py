"""Any dataset folder as samples: the benchmark's layout, a queries.jsonl, or a tool's export."""

from __future__ import annotations

import json
import pickle
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from sesame_ros.data import coco, exports, queries
from sesame_ros.data.samples import UNRELATED, CocoShape, PolygonShape, Sample, by_photo
from sesame_ros.errors import DataError

REASON_SEG = "ReasonSeg"
COCO_PHOTOS = "images/mscoco/images/train2014"
_REFCLEF_PHOTOS = "images/saiapr_tc-12"
# The benchmark's leak-filtered files come first, then the original datasets' usual splits.
_SPLIT_MAKERS = [
    "berkeley_exclude_unified",
    "unc_exclude_unified",
    "umd_exclude_unified",
    "unc",
    "umd",
]


class _PlainUnpickler(pickle.Unpickler):
    """Builds lists, dicts, strings and numbers. Anything else could run code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it names {module}.{name}, and only plain data is loaded")


def read_data_file(path: Path) -> Any:
    """A JSON file, or a pickle (`.p`) of plain data."""
    try:
        if path.suffix != ".p":
            return json.loads(path.read_bytes())
        with path.open("rb") as file:
            return _PlainUnpickler(file, encoding="utf-8", errors="replace").load()
    except (OSError, ValueError, EOFError, pickle.UnpicklingError) as error:
        raise DataError(f"cannot read {path}: {error}") from error


def refs_file(folder: Path) -> Path | None:
    found = sorted([*folder.glob("refs(*).p"), *folder.glob("grefs(*).json")])
    for maker in _SPLIT_MAKERS:
        if preferred := [path for path in found if f"({maker})" in path.name]:
            return preferred[0]
    if len(found) > 1:
        raise DataError(f"{folder} holds {[path.name for path in found]}: keep only one")
    return found[0] if found else None


def available(root: Path) -> dict[str, Path]:
    """The datasets under `root`, by name."""
    folders = {path.name: path for path in sorted(root.glob("refer_seg/*")) if refs_file(path)}
    if (reason_seg := root / "reason_seg" / REASON_SEG).is_dir():
        folders[REASON_SEG] = reason_seg
    if not folders and not (queries.queries_file(root) or exports.splits_of(root)):
        raise DataError(
            f"{root} holds no dataset: expected {queries.FILE_NAME}, refer_seg/NAME/, "
            f"reason_seg/, or labels in the format of {exports.FORMATS}"
        )
    return folders or {root.resolve().name: root}


def resolve_names(known: Collection[str], wanted: Sequence[str]) -> list[str]:
    """Match names whatever their case and hyphens: FP-RefCOCO+ is the folder fprefcoco+."""

    def plain(name: str) -> str:
        return name.strip().lower().replace("-", "").replace("_", "")

    spelled = {plain(name): name for name in known}
    if unknown := [name for name in wanted if plain(name) not in spelled]:
        raise DataError(f"no dataset {', '.join(unknown)}; there is {', '.join(known)}")
    return list(dict.fromkeys(spelled[plain(name)] for name in wanted))


def load(
    root: Path, names: Sequence[str] = (), split: str = "", limit: int | None = None
) -> list[Sample]:
    """Samples in photo order. With no names, those of every false-premise set under `root`.

    `root` may also be one dataset: photos with a queries.jsonl, which has no splits, or a labelling
    tool's export. With no `split`, it is val, or for an export, as `choose_split` finds it.
    """
    folders = available(root)
    names = resolve_names(folders, names) or [
        name for name, folder in folders.items() if name.lower().startswith("fp") or folder == root
    ]
    if not names:
        raise DataError(f"{root} has no FP set: name one of {', '.join(folders)} with --dataset")
    samples: list[Sample] = []
    for name in names:
        read = _read_reason_seg if name == REASON_SEG else _read_refs
        read = _read_own_photos if folders[name] == root else read
        split = split if folders[name] == root else split or "val"
        try:
            samples += read(folders[name], split.strip().lower())
        except (KeyError, TypeError, IndexError) as error:
            raise DataError(f"{folders[name]} is malformed: no usable {error}") from error
    if not samples:
        raise DataError(f"{', '.join(names)} under {root}: nothing in a split named {split!r}")
    return [sample for _, group in by_photo(samples) for sample in group][:limit]


def _read_own_photos(folder: Path, split: str) -> Iterator[Sample]:
    name = folder.resolve().name
    if not (path := queries.queries_file(folder)):
        yield from coco.samples(exports.read_folder(folder, split), name)
    elif split not in ("", "train", "val"):  # the two that stand for all of it
        raise DataError(f"{path} has no splits, so none named {split!r}: leave out --split")
    elif samples := list(queries.read_queries(path, name)):
        yield from samples
    else:
        raise DataError(f"{path} holds no query")


def is_true(sentence: dict[str, Any]) -> bool:
    if "is_false_premise" in sentence:
        return not sentence["is_false_premise"]
    return bool(sentence.get("exist", True))


def photo_folder(dataset: Path) -> Path:
    """A dataset's own `images/` if it has one, else the shared photos."""
    if (dataset / "images").is_dir():
        return dataset / "images"
    return dataset.parent / (_REFCLEF_PHOTOS if "refclef" in dataset.name.lower() else COCO_PHOTOS)


def read_refs(folder: Path) -> list[dict[str, Any]]:
    path = refs_file(folder)
    if path is None:
        raise DataError(f"{folder} holds no refs(...).p or grefs(...).json")
    return read_data_file(path)


def _read_refs(folder: Path, split: str) -> Iterator[Sample]:
    refs = [ref for ref in read_refs(folder) if ref["split"].lower() == split]
    if not refs:
        return
    instances, photos = read_data_file(folder / "instances.json"), photo_folder(folder)
    paths = {image["id"]: photos / image["file_name"] for image in instances["images"]}
    annotations = {annotation["id"]: annotation for annotation in instances["annotations"]}
    for ref in refs:
        ids = ref["ann_id"] if isinstance(ref["ann_id"], list) else [ref["ann_id"]]
        has_target = not ref.get("no_target") and ids != [-1]
        shape = CocoShape(tuple(annotations[id_] for id_ in ids) if has_target else ())
        sentences = ref["sentences"]
        true = [each["sent"] for each in sentences if has_target and is_true(each)]
        corrections = [each["gt_sent"] for each in sentences if each.get("gt_sent")]
        true_expressions = tuple(dict.fromkeys(true + corrections))
        for index, sentence in enumerate(sentences):
            present = has_target and is_true(sentence)
            corrected = has_target and bool(sentence.get("is_false_premise"))
            yield Sample(
                id=f"{folder.name}/{ref['ref_id']}/{index}",
                dataset=folder.name,
                photo=paths[ref["image_id"]],
                text=sentence["sent"],
                present=present,
                shape=shape if present or corrected else CocoShape(),
                kind="" if present else sentence.get("kind", "") if corrected else UNRELATED,
                correction=sentence.get("gt_sent") or "" if corrected else "",
                true_expressions=true_expressions if present or corrected else (),
            )


def read_reason_seg_label(path: Path) -> dict[str, Any]:
    raw = path.read_bytes()
    try:
        try:
            return json.loads(raw)
        except UnicodeDecodeError:  # the dataset mixes UTF-8 and Windows-1252 files
            return json.loads(raw.decode("cp1252"))
    except ValueError as error:
        raise DataError(f"cannot read {path}: {error}") from error


def _read_reason_seg(folder: Path, split: str) -> Iterator[Sample]:
    # Scores use each photo's first true and first false query, as the authors' do.
    most = None if split == "train" else 1
    for path in sorted(folder.glob(f"{split}/*.json")):
        label, photo = read_reason_seg_label(path), path.with_suffix(".jpg")
        name = f"{REASON_SEG}/{path.stem}"
        shape, texts = PolygonShape(tuple(label["shapes"])), label["text"]
        for index, text in enumerate(([texts] if isinstance(texts, str) else texts)[:most]):
            yield Sample(
                f"{name}/{index}", REASON_SEG, photo, text, True, shape,
                is_question=bool(label["is_sentence"]),
            )  # fmt: skip
        for index, (text, is_question, answer) in enumerate(
            label.get("false_premise_QA", [])[:most]
        ):
            yield Sample(
                f"{name}/false{index}", REASON_SEG, photo, text, False, CocoShape(), UNRELATED,
                is_question=bool(is_question), answer=answer,
            )  # fmt: skip
