"""A labelling tool's export in any format that is read: COCO, LabelMe, Pascal VOC or YOLO."""

from __future__ import annotations

from pathlib import Path

from sesame_ros.data import coco, label_files
from sesame_ros.data.coco import CocoExport, CocoPhoto
from sesame_ros.data.splits import choose_split
from sesame_ros.errors import DataError

FORMATS = "COCO, YOLO, Pascal VOC or LabelMe"


def splits_of(root: Path) -> list[str]:
    """Empty if `root` holds no export."""
    if files := coco.annotation_files(root):
        return list(files)
    return list(folder.splits) if (folder := label_files.find(root)) else []


def read_folder(root: Path, split: str | None = None) -> CocoExport:
    """One split of the export in `root`, as `choose_split` finds it, or with None, all of it."""
    folder = None
    if not (files := coco.annotation_files(root)):
        if not (folder := label_files.find(root)):
            raise DataError(f"{root} holds no labels in the format of {FORMATS}")
        files = folder.splits
    chosen = list(files) if split is None else [choose_split(files, split, root)]
    paths = list(dict.fromkeys(path for each in chosen for path in files[each]))
    if folder:
        return folder.read(paths)
    exports = [coco.read_file(path, root) for path in paths]
    photos: dict[Path, CocoPhoto] = {}
    for photo in (photo for export in exports for photo in export.photos):
        if photos.setdefault(photo.path, photo) != photo:
            raise DataError(
                f"{photo.path} is labelled differently in {' and '.join(map(str, paths))}: keep one"
            )
    classes = dict.fromkeys(name for export in exports for name in export.classes)
    return CocoExport(list(photos.values()), list(classes))
