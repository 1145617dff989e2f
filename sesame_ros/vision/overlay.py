"""An answer drawn on its frame, for people."""

from __future__ import annotations

import textwrap

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sesame_ros.answer import Answer, Outcome

Colour = tuple[int, int, int]
COLOURS: dict[Outcome, Colour] = {
    Outcome.ERROR: (255, 90, 90),
    Outcome.FOUND: (40, 220, 110),
    Outcome.AMBIGUOUS: (200, 130, 255),
    Outcome.UNCERTAIN: (255, 215, 60),
    Outcome.ABSENT: (255, 140, 50),
    Outcome.REPLY: (120, 190, 255),
}
_CAPTION_LINES = 2


def tint(canvas: np.ndarray, mask: np.ndarray, colour: Colour, opacity: float = 0.4) -> None:
    canvas[mask] = canvas[mask] * (1 - opacity) + np.array(colour) * opacity
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(canvas, outlines, -1, colour, max(round(max(mask.shape) / 320), 1))


def draw_overlay(image: np.ndarray, answer: Answer, caption: bool = True) -> np.ndarray:
    """RGB at the frame's size. Instances take the outcome's colour, and alternatives are orange."""
    canvas = image.copy()
    for instance in answer.instances:
        tint(canvas, instance.mask, COLOURS[answer.outcome])
    for alternative in answer.alternatives:
        tint(canvas, alternative.mask, COLOURS[Outcome.ABSENT])
    if not caption:
        return canvas
    picture, size = Image.fromarray(canvas), max(image.shape[1] // 32, 9)
    verdict = f"{answer.outcome.name}: {answer.reply or answer.error_msg}"
    lines = [
        (line, colour)
        for text, colour in (
            (f'"{answer.query}"', (255, 255, 255)),
            (verdict, COLOURS[answer.outcome]),
        )
        for line in textwrap.wrap(
            text, max(2 * picture.width // size - 4, 8), max_lines=_CAPTION_LINES
        )
    ]
    draw, font, pitch = ImageDraw.Draw(picture, "RGBA"), ImageFont.load_default(size), size * 1.3
    top = picture.height - pitch * len(lines) - size / 2
    draw.rectangle((0, top, picture.width, picture.height), (0, 0, 0, 170))
    for index, (line, colour) in enumerate(lines):
        draw.text((size / 2, top + size / 4 + index * pitch), line, colour, font)
    return np.array(picture)


def draw_reasons(image: np.ndarray, answer: Answer) -> np.ndarray:
    """The overlay, with each checked phrase and its chance at the box that it was checked on."""
    picture, size = Image.fromarray(draw_overlay(image, answer)), max(image.shape[1] // 40, 9)
    draw, font = ImageDraw.Draw(picture, "RGBA"), ImageFont.load_default(size)
    taken: list[tuple[float, ...]] = []
    for reason in answer.reasons:
        colour = COLOURS[Outcome.FOUND if reason.chance >= 0.5 else Outcome.ABSENT]
        (x, y, width, height), text = reason.bbox, f"{reason.words} {reason.chance:.0%}"
        if width:
            draw.rectangle((x, y, x + width, y + height), outline=colour, width=max(size // 10, 1))
        length = draw.textlength(text, font) + size / 2
        left, top = max(min(x, picture.width - length), 0), float(y)
        while any(
            left < x1 and x0 < left + length and abs(top - y0) < size for x0, y0, x1 in taken
        ):
            top += 1.3 * size
        taken.append((left, top, left + length))
        draw.rectangle((left, top, left + length, top + 1.3 * size), (0, 0, 0, 190))
        draw.text((left + size / 4, top), text, colour, font)
    return np.array(picture)
