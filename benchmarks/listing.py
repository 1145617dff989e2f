"""Asks "what do you see?" of COCO's photos, and checks the list against their labellers' boxes.

Only a name that is one of COCO's classes, or a kind of one, can be checked.
"""

from __future__ import annotations

from argparse import ArgumentParser
from collections import Counter
from itertools import islice
from pathlib import Path
from statistics import median

from tqdm import tqdm

from coco_requests import read_photos
from sesame_ros import load, read_image
from sesame_ros.data.samples import box_iou
from sesame_ros.language.speech import without_article
from sesame_ros.language.vocabulary import shipped

LARGE = 0.03  # of the photo's area


def fits(label: str, name: str) -> bool:
    kin, said = shipped().kin(name), without_article(label)
    return shipped().index(said) in kin.same + kin.narrower or name == f"dining {said}"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path, help="with annotations/ and train2017/")
    parser.add_argument("--model", default="small")
    parser.add_argument("--photos", type=int, default=40)
    args = parser.parse_args()
    engine, counts, seconds = load(args.model), Counter[str](), []
    for photo in tqdm([*islice(read_photos(args.coco), args.photos)], unit="photo", leave=False):
        image = read_image(photo.path)
        engine.look_ahead(scene := engine.observe(image))
        answer = engine.ask(scene, "what do you see?")
        seconds.append(answer.latency)
        classes = {*photo.absent, *(each["name"] for each in photo.objects)}
        hits = [
            (listed, each["id"])
            for listed, instance in enumerate(answer.instances)
            for each in photo.objects
            if fits(instance.label, each["name"]) and box_iou(instance.bbox, each["bbox"]) >= 0.5
        ]
        least = LARGE * image.shape[0] * image.shape[1]
        large = {it["id"] for it in photo.objects if it["area"] >= least and not it["iscrowd"]}
        counts.update(
            listed=len(answer.instances),
            checked=sum(any(fits(it.label, name) for name in classes) for it in answer.instances),
            right=len({listed for listed, _ in hits}),
            large=len(large),
            large_listed=len(large & {labelled for _, labelled in hits}),
        )
    print(f"Listed: {counts['listed']}, of which {counts['checked']} can be checked")
    print(f"Rightly named and placed: {counts['right'] / counts['checked']:.1%}")
    print(
        f"Large things listed: {counts['large_listed'] / counts['large']:.1%} of {counts['large']}"
    )
    print(f"Median time on an encoded frame: {median(seconds):.2f} s")


if __name__ == "__main__":
    main()
