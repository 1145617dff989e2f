"""The room from above: what the depth shows, the camera's path, and the finds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sesame_ros.answer import Answer, Outcome
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.vision.depth import sample, some_of
from sesame_ros.vision.overlay import COLOURS
from sesame_ros.vision.poses import moved

_SIDE, _POINTS = 1000, 600_000
_PATH = (70, 160, 255)


def draw_from_above(keyframes: Sequence[Keyframe], answers: Sequence[Answer]) -> np.ndarray:
    """(1000, 1000, 3) uint8 RGB, with x to the right and y up. All are in the keyframes' frame."""
    eyes = np.array([each.pose[:3, 3] for each in keyframes])
    points, colours = _cloud(keyframes)
    finds = [
        (instance, instance.placed.box.centre, COLOURS[outcome])
        for answer in answers
        for listed, outcome in (
            (answer.instances, answer.outcome),
            (answer.alternatives, Outcome.ABSENT),
        )
        for instance in listed
        if instance.placed and instance.placed.box
    ]
    room = np.percentile(points, [1, 99], axis=0) if len(points) else eyes
    bounds = np.vstack([eyes, room, *(centre for _, centre, _ in finds)])[:, :2]
    middle, scale = (bounds.min(0) + bounds.max(0)) / 2, _SIDE / (np.ptp(bounds, axis=0).max() + 1)

    def pixels(places: np.ndarray) -> np.ndarray:
        return (places[..., :2] - middle) * (scale, -scale) + _SIDE / 2

    canvas = np.full((_SIDE, _SIDE, 3), 24, np.uint8)
    order = np.argsort(points[:, 2])  # the highest is painted last, but for the ceiling
    order = order[points[order, 2] < eyes[:, 2].max() + 0.5]
    spots = pixels(points[order]).astype(int)
    inside = ((spots >= 0) & (spots < _SIDE - 1)).all(1)
    for right, down in np.ndindex(2, 2):
        canvas[spots[inside, 1] + down, spots[inside, 0] + right] = colours[order][inside] * 0.7
    picture = Image.fromarray(canvas)
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(16)
    draw.line(pixels(eyes).ravel().tolist(), _PATH, 2)
    for each in keyframes:
        eye = each.pose[:3, 3]
        draw.line([*pixels(eye), *pixels(eye + each.pose[:3, 2] * 18 / scale)], "white", 2)
        draw.ellipse([*(pixels(eye) - 3), *(pixels(eye) + 3)], _PATH)
    written: list[np.ndarray] = []
    for instance, centre, colour in finds:
        spot = pixels(centre)
        draw.ellipse([*(spot - 7), *(spot + 7)], colour, "black")
        start = spot + np.array([12, -9])
        while any((np.abs(start - other) < (200, 18)).all() for other in written):
            start[1] += 18
        written.append(start)
        draw.line([*spot, start[0], start[1] + 9], colour)
        label = " ".join(f"{instance.id} {instance.label}".split())[:40]
        draw.text(tuple(start), label, colour, font, stroke_width=2, stroke_fill="black")
    metres = 10 ** np.floor(np.log10(_SIDE / 3 / scale))
    draw.line([20, _SIDE - 20, 20 + metres * scale, _SIDE - 20], "white", 3)
    draw.text((20, _SIDE - 44), f"{metres:g} m", "white", font)
    return np.array(picture)


def _cloud(keyframes: Sequence[Keyframe]) -> tuple[np.ndarray, np.ndarray]:
    points, colours = [np.empty((0, 3))], [np.empty((0, 3))]
    for each in keyframes:
        depth, image = each.depth, each.image
        rows, columns = some_of(depth.valid & (depth.metres < 5), _POINTS // len(keyframes))
        if len(rows):
            places = (np.stack([columns, rows], 1) + 0.5) / depth.metres.shape[::-1]
            points.append(moved(depth.points(rows, columns), each.pose))
            colours.append(np.stack([sample(image[..., n], places) for n in range(3)], 1))
    is_known = np.isfinite(np.vstack(points)).all(1)
    return np.vstack(points)[is_known], np.vstack(colours)[is_known]
