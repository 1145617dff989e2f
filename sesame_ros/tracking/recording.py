"""What `sesame track` writes: a mask a frame, track.jsonl, and a video of both."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps
from tqdm import tqdm

from sesame_ros.answer import Outcome
from sesame_ros.data.video import write_video
from sesame_ros.errors import DataError
from sesame_ros.runtime.files import claiming, replacing_in
from sesame_ros.tracking.footage import Footage
from sesame_ros.tracking.frames import fitted
from sesame_ros.tracking.playback import Result
from sesame_ros.tracking.updates import State
from sesame_ros.vision.images import read_header
from sesame_ros.vision.overlay import COLOURS, tint

FORMAT_VERSION = 1
LOG, MASKS, VIDEO = "track.jsonl", "masks", "overlay.mp4"
_VIDEO_SIDE = 1280
_VOID = 255  # in a palette of Pascal VOC or DAVIS: the unlabelled rim around objects
_COLOURS = {
    State.TRACKING.name: COLOURS[Outcome.FOUND],
    State.OCCLUDED.name: COLOURS[Outcome.UNCERTAIN],
    State.LOST.name: COLOURS[Outcome.ABSENT],
}


def read_mask(path: Path) -> np.ndarray:
    """True for every pixel that is neither 0 nor transparent."""
    read_header(path)  # names a file that is no image
    with Image.open(path) as opened:
        image = ImageOps.exif_transpose(opened)
        values: Any = np.atleast_3d(np.asarray(image))
        if opened.format == "JPEG":  # its noise is not zero
            return values.max(2) > values.max() / 2
    if image.mode.endswith("A"):
        values, is_opaque = values[..., :-1], values[..., -1] > 127
        if not is_opaque.all():
            painted = values.any(2) & is_opaque
            return painted if painted.any() else is_opaque
    if image.mode == "P" and ((values > 0) & (values < _VOID)).any():
        values = values * (values != _VOID)
    return values.any(2)


def read_log(folder: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (folder / LOG).read_text("utf-8").splitlines()]


@contextmanager
def replacing_run(folder: Path) -> Iterator[Path]:
    """Yields where to record. An earlier run stays whole until this one is, and then all goes."""
    with claiming(folder):
        earlier = _earlier_masks(folder)
        with replacing_in(folder, last=LOG) as new:
            (new / MASKS).mkdir()
            yield new
            stale = [path for path in earlier if not (new / MASKS / path.name).exists()]
        for path in stale:
            path.unlink()


def _earlier_masks(folder: Path) -> list[Path]:
    masks = {path.name: path for path in (folder / MASKS).glob("*.png")}
    try:
        ours = {f"{line['frame']}.png" for line in read_log(folder)} if masks else set()
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
    if masks.keys() - ours:
        raise DataError(f"{folder / MASKS} holds images that sesame track did not write")
    return list(masks.values())


def record(results: Iterable[Result], folder: Path, length: int | None) -> Counter[str]:
    """Write the masks and the log, and count the lines by state."""
    states: Counter[str] = Counter()
    with (folder / LOG).open("w", encoding="utf-8") as log:
        for result in tqdm(results, "Tracking", length, unit=" frames", leave=False, disable=None):
            shot, mask = result.shot, np.zeros(result.shot.image.shape[:2], np.uint8)
            for each in result.updates:
                if each.instance.mask.shape == mask.shape:  # a dropped frame's size may be new
                    mask |= each.instance.mask
            for line in _lines(result):
                print(json.dumps(line), file=log)
                states[line["state"]] += 1
            (folder / MASKS / f"{shot.name}.png").write_bytes(cv2.imencode(".png", mask * 255)[1])
    return states


def _lines(result: Result) -> list[dict[str, Any]]:
    objects = [
        (each.instance.id, each.state, each.instance.bbox, each.instance.score)
        for each in result.updates
    ]
    return [
        {
            "frame": result.shot.name,
            "time": round(result.shot.time, 6),
            "id": id_,
            "state": state.name,
            "bbox": list(bbox),
            "score": round(score, 3),
            "delay": round(result.delay, 4),
            "dropped": result.is_dropped,
            "version": FORMAT_VERSION,
        }
        for id_, state, bbox, score in objects or [(0, State.LOST, (0, 0, 0, 0), 0.0)]
    ]


def write_overlay(footage: Footage, folder: Path, rate: float | None) -> None:
    """From the files, afterwards, so that drawing takes no time from a live run.

    It plays at `rate` frames a second, or with None, by the footage's own times.
    """

    def drawn() -> Iterator[tuple[float, np.ndarray]]:
        by_frame = groupby(read_log(folder), lambda line: line["frame"])
        shots = tqdm(footage.shots(), "Drawing", footage.length, leave=False, disable=None)
        for index, (shot, (_, lines)) in enumerate(zip(shots, by_frame, strict=True)):
            canvas = fitted(shot.image, _VIDEO_SIDE).copy()
            mask = read_mask(folder / MASKS / f"{shot.name}.png").view(np.uint8)
            tint(canvas, cv2.resize(mask, canvas.shape[1::-1]) > 0, _COLOURS[State.TRACKING.name])
            for row, line in enumerate(lines):
                state = line["state"]
                _caption(canvas, row, f"{line['id'] or '-'} {state}", _COLOURS[state])
            yield index / rate if rate else shot.time, canvas

    write_video(folder / VIDEO, drawn(), rate or footage.rate)


def _caption(canvas: np.ndarray, row: int, text: str, colour: tuple[int, int, int]) -> None:
    scale = max(canvas.shape[1] / 800, 0.4)
    left, top, pitch = round(8 * scale), round(40 * scale * row), round(40 * scale)
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 2)
    canvas[top : top + pitch, : width + 2 * left] //= 4
    corner = left, top + round(0.75 * pitch)
    cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 2, cv2.LINE_AA)
