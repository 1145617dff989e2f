"""A GIF of what the simulator's camera sees."""

from __future__ import annotations

from pathlib import Path

import mujoco
import numpy as np
from PIL import Image

from simulator.world import World

_SIZE = (480, 360)
_EVERY = 0.1  # simulated seconds
_HOLD = 2200  # milliseconds


class Film:
    def __init__(self, world: World) -> None:
        self._world, self._due = world, 0.0
        self._renderer = mujoco.Renderer(world.model, *_SIZE[::-1])
        self._frames: list[tuple[Image.Image, int]] = []
        world.on_step = self._shoot

    def hold(self, picture: np.ndarray) -> None:
        """Show it for long enough to be read."""
        self._frames.append(
            (Image.fromarray(picture).resize(_SIZE, Image.Resampling.LANCZOS), _HOLD)
        )

    def save(self, path: Path) -> None:
        self.hold(self._render())
        pictures, durations = zip(*self._frames, strict=True)
        # With one palette and no dithering, only what moves is stored again.
        samples = [each for each, lasts in self._frames if lasts == _HOLD] + [*pictures[::12]]
        palette = Image.fromarray(np.vstack([*map(np.asarray, samples)])).quantize(
            255, Image.Quantize.MAXCOVERAGE, 3
        )
        first, *rest = (
            each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)

    def _render(self) -> np.ndarray:
        self._renderer.update_scene(self._world.data, "camera")
        return self._renderer.render()

    def _shoot(self) -> None:
        if self._world.data.time >= self._due:
            self._due = self._world.data.time + _EVERY
            self._frames.append((Image.fromarray(self._render()), round(1000 * _EVERY)))

    def __enter__(self) -> Film:
        return self

    def __exit__(self, *_: object) -> None:
        self._renderer.close()
