"""How far the 3D boxes are from the truth, on a folder laid out as the tabletop data is."""

from __future__ import annotations

import argparse
import json
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as rle

from sesame_ros import Answer, Instance, Outcome, load, read_image
from sesame_ros.data.depth_files import read_depth
from sesame_ros.vision.geometry import locate
from sesame_ros.vision.poses import rotation_of

STANDING = np.cos(np.radians(10))


def vertical(objects: list[dict[str, Any]]) -> np.ndarray:
    """The labelled axis that most objects share, and of those, the most upright in the picture."""
    axes = np.array([np.transpose(each["rotation"]) for each in objects])
    every = axes.reshape(-1, 3)
    sharing = (np.abs(axes @ every.T).max(1) > STANDING).sum(0)
    return every[(sharing + np.abs(every[:, 1])).argmax()]


def errors(found: Instance, truth: dict[str, Any], up: np.ndarray) -> list[float]:
    """Millimetres between centres, degrees of tilt if it stands, and each side's error."""
    assert found.box3d
    true_axes, box = np.array(truth["rotation"]), found.box3d
    axis = true_axes[:, np.abs(up @ true_axes).argmax()]
    tilt = np.degrees(np.arccos(min(np.abs(axis @ rotation_of(box.orientation)).max(), 1)))
    sides = 1000 * np.abs(np.sort(box.size) - np.sort(truth["size"]))[::-1]
    centre = 1000 * float(np.linalg.norm(box.centre - truth["centre"]))
    return [centre, tilt if abs(axis @ up) > STANDING else np.nan, *sides]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="small")
    args = parser.parse_args()
    rows = map(json.loads, (args.folder / "queries.jsonl").read_text().splitlines())
    true = sorted((row for row in rows if row["objects"]), key=lambda row: row["image"])
    engine = load(args.model)
    results: dict[str, list[list[float]]] = {"the model's masks": [], "the labelled masks": []}
    for name, group in groupby(true, lambda row: row["image"]):
        image, stem, queries = read_image(args.folder / name), Path(name).stem, list(group)
        files = [args.folder / f"{stem}-{part}" for part in ("depth.png", "camera.json")]
        depth = read_depth(files[0], files[1], image.shape[1], image.shape[0])
        scene = engine.observe(image, depth)
        up = vertical([each for row in queries for each in row["objects"]])
        for row in queries:
            answer, truth = engine.ask(scene, row["text"]), row["objects"][0]
            mask = rle.decode(truth["segmentation"]) > 0
            labelled = Answer(Outcome.FOUND, instances=[Instance("", 1.0, mask)])
            locate(labelled, depth.metres, depth.camera)
            for source, each in zip(results, (answer, labelled), strict=True):
                on_it = (i for i in each.instances if (i.mask & mask).sum() > i.mask.sum() / 2)
                if found := next((it for it in on_it if it.box3d), None):
                    results[source].append(errors(found, truth, up))
    for source, table in results.items():
        standing = np.isfinite(np.array(table)[:, 1]).sum()
        print(f"{source}: on {len(table)} of {len(true)} objects, {standing} standing")
        for share in (50, 90):
            centre, tilt, *sides = np.nanpercentile(table, share, axis=0).round(1).tolist()
            print(f"  p{share}: centre {centre} mm, tilt {tilt} deg, sides {sides} mm")


if __name__ == "__main__":
    main()
