"""Label maps: pictures in which each pixel's value or colour is its class."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from tqdm import tqdm

from sesame_ros.data.photo_files import plain, visible_files
from sesame_ros.data.samples import encode_mask
from sesame_ros.errors import DataError
from sesame_ros.vision.images import PHOTO_SUFFIXES, opened_image, read_header, turn_upright
from sesame_training.data.class_lists import ClassList
from sesame_training.data.semantic import Labelled

_LOSSLESS = ".png", ".bmp", ".tif", ".tiff"
_ENDING = re.compile(r"(_mask|_l|\.jpe?g|\.png)$")  # Roboflow's, CamVid's and Supervisely's
_NOT_CLASSES = re.compile("segmentationobject|masks_(instances?|human)|.*visualization")
_UNLABELLED_VALUES = {0, 255, 65535}
_UNLABELLED_COLOURS = {0x000000, 0xFFFFFF, 0xE0E0C0}  # the last is Pascal VOC's rim
_TRANSPARENT = -1


def read_label_maps(maps: Path, photos: Path, classes: ClassList) -> list[Labelled]:
    labelled = []
    for path, photo in tqdm(list(_pairs(maps, photos)), desc="Label maps"):
        keys, names = _read(path, classes)
        width, height, orientation = read_header(photo)
        if keys.shape != (height, width):  # perhaps drawn on the photo as it is stored
            keys = turn_upright(keys, orientation)
        if keys.shape != (height, width):
            raise DataError(f"the label map {path} is not the size of its {width}x{height} photo")
        masks = defaultdict(list)
        for key, name in names.items():
            if name:
                masks[name].append({"segmentation": encode_mask(keys == key)})
        labelled.append(Labelled(photo, masks))
    return labelled


def _pairs(maps: Path, photos: Path) -> Iterator[tuple[Path, Path]]:
    """Each map, and the photo with its name and subfolder."""
    paths = [path for path in visible_files(maps) if path.suffix.lower() in _LOSSLESS]
    if maps.resolve() == photos.resolve():
        paths = [path for path in paths if _ENDING.search(plain(path.stem))] or paths
    if not paths:
        raise DataError(f"{maps} holds no label maps: PNG, BMP or TIFF, since JPEG blurs them")
    taken, namesakes = {path.resolve() for path in paths}, defaultdict(list)
    for photo in visible_files(photos):
        if photo.suffix.lower() in PHOTO_SUFFIXES and photo.resolve() not in taken:
            namesakes[photo.parent.relative_to(photos), plain(photo.stem)].append(photo)
    owners: dict[Path, Path] = {}
    for path in paths:
        folder, stem = path.parent.relative_to(maps), plain(path.stem)
        if any(map(_NOT_CLASSES.fullmatch, map(plain, [maps.resolve().name, *folder.parts]))):
            raise DataError(
                f"{path.parent} does not hold maps of classes: "
                "give the export's SegmentationClass or masks_machine"
            )
        found = namesakes[folder, stem] or namesakes[folder, _ENDING.sub("", stem)]
        if len(found) != 1:
            count = len(found) or "no"
            raise DataError(f"the label map {path} has {count} photos of its name in {photos}")
        if owners.setdefault(found[0], path) != path:
            raise DataError(f"{owners[found[0]]} and {path} are both label maps of {found[0]}")
        yield path, found[0]


def _read(path: Path, classes: ClassList) -> tuple[np.ndarray, dict[int, str]]:
    """(height, width) int32 of values or packed colours, and the class of each that is listed."""
    with opened_image(path) as image:
        (values, colours), mode = _pixels(image), image.mode
    listed = {r << 16 | g << 8 | b: names for (r, g, b), names in classes.by_colour.items()}
    if listed and _is_painted(_used(colours), set(listed), mode, classes.is_counted):
        keys, names = colours, _by_colour(colours, listed, path, classes)
    elif values is None:
        raise DataError(f"{path} is in colour, but {classes.path} gives its classes no colours")
    else:
        keys, names = values, _by_value(values, path, classes)
    if classes.is_counted and names.get(0) and _fills_the_rim(keys == 0):
        raise DataError(
            f"by {classes.path}, 0 is {names[0]!r}, but in {path} it looks like the background: "
            "add a row for that, or give --first-value, the value of the first name"
        )
    return keys, names


def _is_painted(used: set[int], listed: set[int], mode: str, is_counted: bool) -> bool:
    """Whether a map means the listed colours, and not values that happen to look like some."""
    if mode.startswith("I"):
        return False
    if mode.startswith("RGB"):
        return not _are_grey(used) or used - _UNLABELLED_COLOURS <= listed
    # Programs that shrink a PNG reorder its palette, so there too the colours come first.
    return used <= listed | {0} or (is_counted and not _are_grey(used))


def _pixels(image: Image.Image) -> tuple[np.ndarray | None, np.ndarray]:
    """Its values, unless it has only colours, and its colours as 0xRRGGBB."""
    red, green, blue, alpha = np.moveaxis(np.asarray(image.convert("RGBA"), np.int32), 2, 0)
    colours = np.where(alpha, red << 16 | green << 8 | blue, _TRANSPARENT)
    if len(image.getbands()) == 1:
        return np.asarray(image).astype(np.int32), colours
    return np.where(alpha, red, _TRANSPARENT) if _are_grey(_used(colours)) else None, colours


def _used(keys: np.ndarray) -> set[int]:
    return set(np.unique(keys).tolist()) - {_TRANSPARENT}


def _are_grey(colours: set[int]) -> bool:
    return all(colour % 0x010101 == 0 for colour in colours)


def _by_colour(
    colours: np.ndarray, listed: dict[int, set[str]], path: Path, classes: ClassList
) -> dict[int, str]:
    # A smoothed edge has colours of its own too, but covers no area.
    square, exact = np.ones((3, 3), np.uint8), colours.astype(np.float32)
    areas = _used(colours[cv2.erode(exact, square) == cv2.dilate(exact, square)])
    if unknown := areas - listed.keys() - _UNLABELLED_COLOURS:
        colour = ",".join(map(str, min(unknown).to_bytes(3, "big")))
        raise DataError(f"{path} has the colour {colour}, which {classes.path} does not list")
    names = {}
    for key in _used(colours) & listed.keys():
        names[key], *others = sorted(listed[key])
        if others:
            both = f"{names[key] or 'the background'} and {others[0]}"
            raise DataError(f"{classes.path} gives {both} one colour, which {path} uses")
    return names


def _by_value(values: np.ndarray, path: Path, classes: ClassList) -> dict[int, str]:
    used = _used(values)
    # A list that states its values may leave classes out. One that is counted has slipped.
    if classes.is_counted and (unknown := used - classes.by_value.keys() - _UNLABELLED_VALUES):
        raise DataError(
            f"{path} has the value {max(unknown)}, which {classes.path} does not reach: "
            "list each class, or give --first-value, the value of the first name"
        )
    return {value: classes.by_value[value] for value in used & classes.by_value.keys()}


def _fills_the_rim(mask: np.ndarray) -> bool:
    return bool(np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() > 0.75)
