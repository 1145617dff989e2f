"""The jobs of `sesame data` that need no language model. Each returns its counts."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from sesame_ros.data import coco, datasets, exports
from sesame_ros.data.samples import by_photo, encode_mask
from sesame_ros.data.splits import UNDIVIDED
from sesame_ros.errors import DataError
from sesame_ros.runtime.files import locked, write_text
from sesame_ros.vision.images import read_header
from sesame_training.data import box_masks, writer
from sesame_training.data.class_lists import read_class_list
from sesame_training.data.label_maps import read_label_maps
from sesame_training.data.leaks import HeldOut, photo_paths
from sesame_training.data.needs import SHIPPED, read_needs
from sesame_training.data.reasoning import Selection, with_box_lists, write_reasoning
from sesame_training.data.semantic import (
    from_export,
    semantic_samples,
)
from sesame_training.data.unrelated import borrow


def unrelated(
    source: Path, out: Path, per_photo: int, seed: int, box_lists: Path | None
) -> dict[str, int]:
    writer.check_free(out)
    refs = {
        ref["ref_id"]: ref
        | {"sentences": [s | {"exist": True} for s in ref["sentences"] if datasets.is_true(s)]}
        for ref in datasets.read_refs(source)
    }
    counts = {"true": sum(len(ref["sentences"]) for ref in refs.values()), "false": 0}
    for ref, text in borrow(source, per_photo, seed, box_lists):
        writer.add_sentence(refs[ref["ref_id"]], text, exist=False)
        counts["false"] += 1
    made_by = f"expressions of {source.name}, moved to other photos"
    writer.write_derived(out, list(refs.values()), source, made_by, counts)
    return counts


def semantic(
    source: Path,
    photos: Path,
    classes: Path | None,
    first_value: int | None,
    out: Path,
    split: str,
    per_photo: int,
    seed: int,
) -> dict[str, int]:
    writer.check_free(out)
    made_by = f"templates over the classes of {source.name}"
    if source.is_dir() and classes:
        listed = read_class_list(classes, first_value)
        labelled, names = read_label_maps(source, photos, listed), listed.names
    else:
        if drawn := box_masks.draw_missing_masks(export := _export(source, photos, split)):
            made_by += f", with {drawn} masks model-labelled by {box_masks.SAM} from their boxes"
        labelled, names = from_export(export)
    refs: list[dict[str, Any]] = []
    instances: dict[str, list[Any]] = {"images": [], "annotations": []}
    instances["categories"] = [{"id": index, "name": name} for index, name in enumerate(names)]
    for image_id, (photo, samples) in enumerate(
        by_photo(semantic_samples(labelled, names, out.name, seed, per_photo))
    ):
        width, height, _ = read_header(photo)
        name = os.path.relpath(photo, photos)
        instances["images"].append(
            {"id": image_id, "file_name": name, "width": width, "height": height}
        )
        for sample in samples:
            category = names.index(
                sample.text if sample.text in names else sample.text.removeprefix("the ")
            )
            ids = {"image_id": image_id, "category_id": category}
            ref = {
                "ref_id": len(refs),
                "ann_id": -1,
                **ids,
                "split": split.lower(),
                "sentences": [],
            }
            if sample.present:
                mask = [encode_mask(sample.shape.draw(height, width)[0])]
                instances["annotations"].append({"id": len(refs), **ids, "segmentation": mask})
                ref["ann_id"] = len(refs)
            writer.add_sentence(ref, sample.text, exist=sample.present)
            refs.append(ref)
    counts = {
        "true": len(instances["annotations"]),
        "false": len(refs) - len(instances["annotations"]),
    }
    if not counts["true"]:
        raise DataError(f"{source} labels no object, so every premise would be false")
    writer.write_dataset(out, refs, instances, photos, made_by, counts)
    return counts


def reasoning(
    source: Path,
    photos: Path,
    box_lists: Path | None,
    needs: Path | None,
    wanted: Selection,
    out: Path,
) -> dict[str, int]:
    writer.check_free(out)
    listed = read_needs(needs or SHIPPED)
    part = "train" if wanted.split == "dev" else wanted.split  # dev's photos are cut from train's
    export = with_box_lists(source, box_lists) if box_lists else _export(source, photos, part)
    return write_reasoning(export, listed, wanted, out)


def _export(source: Path, photos: Path, split: str) -> coco.CocoExport:
    if not source.is_dir():
        return coco.read_file(source, photos)
    if not (splits := exports.splits_of(source)):
        raise DataError(
            f"{source} holds no labels of {exports.FORMATS}, and label maps need --classes"
        )
    return exports.read_folder(source, None if splits == [UNDIVIDED] else split)


def remove_leaks(source: Path, photos: Path, data: Path, out: Path) -> dict[str, int]:
    datasets.available(data)
    held_out = HeldOut(data)
    if source.is_dir():
        writer.check_free(out)
        rows, paths = datasets.read_refs(source), photo_paths(source)
        kept = [
            r for r in rows if r["split"].lower() != "train" or paths[r["image_id"]] not in held_out
        ]
        made_by = f"{source.name}, less the training refs on held-out photos"
        writer.write_derived(out, kept, source, made_by, {})
        return {"kept": len(kept), "removed": len(rows) - len(kept)}
    by_line = source.suffix.lower() == ".jsonl"
    whole = (
        [json.loads(line) for line in source.read_bytes().splitlines() if line.strip()]
        if by_line
        else datasets.read_data_file(source)
    )
    rows = whole["images"] if isinstance(whole, dict) else whole
    kept = [
        row for row in rows if photos / row.get("file_name", row.get("image", "")) not in held_out
    ]
    if isinstance(whole, dict):
        ids = {image["id"] for image in kept}
        whole = whole | {
            "images": kept,
            "annotations": [a for a in whole["annotations"] if a["image_id"] in ids],
        }
    records = kept if by_line else [whole if isinstance(whole, dict) else kept]
    with locked(out):
        if out.exists():
            raise DataError(f"{out} already exists: choose another --out")
        write_text(out, "".join(json.dumps(record) + "\n" for record in records))
    return {"kept": len(kept), "removed": len(rows) - len(kept)}
