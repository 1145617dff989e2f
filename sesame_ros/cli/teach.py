"""Teach an object from a few photos, with no training run, for --objects DIR or objects:=DIR."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from sesame_ros.errors import DataError

if TYPE_CHECKING:
    import numpy as np

    from sesame_ros.data.objects import TaughtObject


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name",
        nargs="?",
        help="what you will call it, or a folder of labelled photos, for all its classes",
    )
    parser.add_argument(
        "photos",
        nargs="*",
        type=Path,
        metavar="PHOTO",
        help="best from several sides; or a folder in which that class is labelled",
    )
    parser.add_argument(
        "--box", nargs=4, type=float, action="append", default=[], metavar=("X", "Y", "W", "H"),
        help="in pixels, one for each photo; default: the thing that stands out",
    )  # fmt: skip
    parser.add_argument("--forget", metavar="NAME", help="remove this object and its pictures")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="made, or added to")


def run(args: Namespace) -> None:
    from sesame_ros.data.objects import add_objects, forget_object

    if args.forget is None:
        views = add_objects(args.out, _lesson(args))
    elif args.name or args.box:
        raise DataError("--forget takes one name, in quotes if it has spaces, and no photos")
    else:
        views = forget_object(args.out, args.forget)
    held = ", ".join(f"{name!r} ({count} views)" for name, count in views.items())
    print(f"{args.out} holds {held or 'nothing'}")


def _lesson(args: Namespace) -> list[TaughtObject]:
    from sesame_ros.data.objects import TaughtObject, cut_out, from_export, name_key
    from sesame_ros.vision.images import read_image

    if not args.name or not (args.photos or Path(args.name).is_dir()):
        raise DataError("give a name and photos, a folder of labelled photos, or --forget NAME")
    if args.box and (len(args.box) != len(args.photos) or args.photos[0].is_dir()):
        raise DataError(
            f"give one --box for each photo, not {len(args.box)} for {len(args.photos)}"
        )
    if not args.photos:
        return from_export(Path(args.name))
    if len(args.photos) == 1 and args.photos[0].is_dir():
        return from_export(args.photos[0], args.name)
    name_key(args.name)
    images = [read_image(photo) for photo in args.photos]
    boxes = args.box or _found_boxes(args.photos, images)
    return [TaughtObject(args.name, list(map(cut_out, images, boxes, args.photos)))]


def _found_boxes(photos: list[Path], images: list[np.ndarray]) -> list[list[int]]:
    from sesame_ros.engines.prominent import prominent_boxes

    boxes = prominent_boxes(images)
    if unclear := [str(photo) for photo, box in zip(photos, boxes, strict=True) if not box]:
        raise DataError(
            f"no one object stands out in {', '.join(unclear)}: give --box X Y W H, "
            "or a photo of it alone, in the middle and with some room around it"
        )
    for photo, box in zip(photos, boxes, strict=True):
        print(f"{photo}: took --box {' '.join(map(str, box))}")
    return boxes
