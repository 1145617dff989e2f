"""What `sesame track` writes: a mask a frame, track.jsonl, and a video of both."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps
from tqdm import tqdm

from sesame_ros.answer import Outcome
from sesame_ros.errors import DataError
from sesame_ros.tracking.footage import Footage
from sesame_ros.tracking.frames import fitted
from sesame_ros.tracking.playback import Result
from sesame_ros.tracking.updates import State
from sesame_ros.vision.images import read_header
from sesame_ros.vision.overlay import COLOURS, tint

FORMAT_VERSION = 1
LOG, MASKS, VIDEO = "track.jsonl", "masks", "overlay.mp4"
_VIDEO_SIDE = 1280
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
    return values.any(2)


def read_log(folder: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (folder / LOG).read_text("utf-8").splitlines()]


def clear(folder: Path) -> None:
    """Remove an earlier run's masks, which could be taken for this one's. Nothing else is lost."""
    masks = {path.name: path for path in (folder / MASKS).glob("*.png")}
    try:
        ours = {f"{line['frame']}.png" for line in read_log(folder)} if masks else set()
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
    if masks.keys() - ours:
        raise DataError(f"{folder / MASKS} holds images that sesame track did not write")
    for path in masks.values():
        path.unlink()
    (folder / MASKS).mkdir(parents=True, exist_ok=True)


def record(results: Iterable[Result], folder: Path, length: int | None) -> Counter[str]:
    """Write the masks and the log, and count the lines by state."""
    states: Counter[str] = Counter()
    with (folder / LOG).open("w", encoding="utf-8", buffering=1) as log:
        for result in tqdm(results, "Tracking", length, unit=" frames", leave=False, disable=None):
            shot, mask = result.shot, np.zeros(result.shot.image.shape[:2], np.uint8)
            for each in result.updates:
                if each.instance.mask.shape == mask.shape:  # a dropped frame's size may be new
                    mask |= each.instance.mask
            for line in _lines(result):
                print(json.dumps(line), file=log)
                states[line["state"]] += 1
            cv2.imencode(".png", mask * 255)[1].tofile(folder / MASKS / f"{shot.name}.png")
    return states


def _lines(result: Result) -> list[dict[str, Any]]:
    objects = [
        (each.instance.id, each.state, each.instance.bbox, each.instance.score)
        for each in result.updates
    ]
    return [
        {
            "frame": result.shot.name,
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


def write_video(footage: Footage, folder: Path, rate: float) -> None:
    """From the files, afterwards, so that drawing takes no time from a live run."""
    video, size = None, (0, 0)
    by_frame = groupby(read_log(folder), lambda line: line["frame"])
    shots = tqdm(footage.shots(), "Drawing", footage.length, leave=False, disable=None)
    for shot, (_, lines) in zip(shots, by_frame, strict=True):
        canvas = fitted(shot.image, _VIDEO_SIDE).copy()
        if video is None:
            size = max(canvas.shape[1] // 2 * 2, 2), max(canvas.shape[0] // 2 * 2, 2)
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            video = cv2.VideoWriter(str(folder.absolute() / VIDEO), codec, round(rate, 2), size)
            if not video.isOpened():
                raise DataError(f"OpenCV cannot write {folder / VIDEO}")
        canvas = cv2.resize(canvas, size)
        mask = cv2.resize(read_mask(folder / MASKS / f"{shot.name}.png").view(np.uint8), size)
        tint(canvas, mask > 0, _COLOURS[State.TRACKING.name])
        for row, line in enumerate(lines):
            _caption(canvas, row, f"{line['id'] or '-'} {line['state']}", _COLOURS[line["state"]])
        video.write(cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR))
    if video:
        video.release()


def _caption(canvas: np.ndarray, row: int, text: str, colour: tuple[int, int, int]) -> None:
    scale = max(canvas.shape[1] / 800, 0.4)
    left, top, pitch = round(8 * scale), round(40 * scale * row), round(40 * scale)
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 2)
    canvas[top : top + pitch, : width + 2 * left] //= 4
    corner = left, top + round(0.75 * pitch)
    cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 2, cv2.LINE_AA)
