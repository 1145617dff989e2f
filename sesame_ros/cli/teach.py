"""Teach an object from a few photos, with no training run, for --objects DIR or objects:=DIR."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sesame_ros.errors import DataError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", help="what you will call it, or a folder with a COCO export, for all its classes"
    )
    parser.add_argument(
        "photos",
        nargs="*",
        type=Path,
        metavar="PHOTO",
        help="best from several sides; or a COCO export with that class",
    )
    parser.add_argument(
        "--box", nargs=4, type=float, action="append", default=[], metavar=("X", "Y", "W", "H"),
        help="in pixels, one for each photo; default: the most prominent thing",
    )  # fmt: skip
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="made, or added to")


def run(args: Namespace) -> None:
    from sesame_ros.data.objects import TaughtObject, add_objects, cut_out, from_export, name_key
    from sesame_ros.vision.images import read_image

    if not args.photos and not Path(args.name).is_dir():
        raise DataError(f"give photos of {args.name!r}, or a folder with a COCO export")
    if args.box and (len(args.box) != len(args.photos) or args.photos[0].is_dir()):
        raise DataError(
            f"give one --box for each photo, not {len(args.box)} for {len(args.photos)}"
        )
    if not args.photos:
        objects = from_export(Path(args.name))
    elif len(args.photos) == 1 and args.photos[0].is_dir():
        objects = from_export(args.photos[0], args.name)
    else:
        name_key(args.name)
        images, boxes = [read_image(photo) for photo in args.photos], args.box
        if not boxes:
            from sesame_ros.engines.prominent import prominent_boxes

            boxes = prominent_boxes(images)
            for photo, box in zip(args.photos, boxes, strict=True):
                print(f"{photo}: took --box {' '.join(map(str, box))}")
        objects = [TaughtObject(args.name, list(map(cut_out, images, boxes, args.photos)))]
    views = add_objects(args.out, objects)
    print(
        f"{args.out} holds", ", ".join(f"{name!r} ({count} views)" for name, count in views.items())
    )
