"""Where one frame was in another at a moment, from the contents of /tf and /tf_static."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from threading import RLock
from typing import Any

import numpy as np

from sesame_ros.errors import SesameError
from sesame_ros.vision.poses import pose_of

CACHE_SECONDS = 120.0  # a query may wait a minute for the model before its frame is looked up
JUMP = 10**9  # nanoseconds back that mean a restart, rather than messages out of order
# REP 105's frames, whose z is up. The first three stand still, and a base may tilt.
_FIXED, _BASES = ("odom", "map", "world"), ("base_footprint", "base_link")
_STAMP = attrgetter("stamp")


class TransformError(SesameError):
    """No transform is known. The message says why."""


def frame_name(text: str) -> str:
    """ROS 1 wrote a leading slash, which tf2 drops."""
    return text.strip().removeprefix("/")


def _is_called(frame: str, name: str) -> bool:
    """As "robot1/odom" and "rover_odom" are "odom"."""
    return f"_{frame.lower().replace('/', '_')}".endswith(f"_{name}")


def _stamp_of(transform: Any) -> int:
    return int(transform.header.stamp.sec) * 10**9 + int(transform.header.stamp.nanosec)


def parts_of(transform: Any) -> tuple[np.ndarray, np.ndarray]:
    """A TransformStamped's position, and its quaternion x, y, z, w."""
    shift, turn = transform.transform.translation, transform.transform.rotation
    return np.array([shift.x, shift.y, shift.z]), np.array([turn.x, turn.y, turn.z, turn.w])


class Transforms(ABC):
    """Stamps are nanoseconds. One thread may add while others look up."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._latest: dict[str, int] = {}
        self._parents: set[str] = set()

    def jumps_back(self, transforms: Iterable[Any]) -> bool:
        return any(
            0 < _stamp_of(each) < self._latest.get(each.child_frame_id, 0) - JUMP
            for each in transforms
        )

    def rewind(self, stamp: int) -> None:
        """Time has jumped back to `stamp`, so drop what was heard before, if that is still held."""
        with self._lock:
            if max(self._latest.values(), default=0) > stamp + JUMP:
                self._latest.clear()
                self._clear()

    def add(self, transforms: Iterable[Any], static: bool = False) -> None:
        """Take TransformStamped messages. A jump back in time drops all but the static ones."""
        with self._lock:
            for transform in transforms:
                if not static:
                    if self.jumps_back([transform]):
                        self.rewind(_stamp_of(transform))
                    child = transform.child_frame_id
                    self._latest[child] = max(_stamp_of(transform), self._latest.get(child, 0))
                self._parents.add(transform.header.frame_id)
                self._insert(transform, static)

    def lookup(self, target: str, source: str, stamp: int) -> np.ndarray:
        """(4, 4): the pose of `source` in `target`. A stamp of 0 means the latest.

        It interpolates, and never extrapolates. Raises TransformError.
        """
        target, source = frame_name(target), frame_name(source)
        if not source:
            raise TransformError("the image has no frame_id")
        if target == source:
            return np.eye(4)
        with self._lock:
            return self._lookup(target, source, stamp)

    def ground(self, target: str, source: str, stamp: int) -> tuple[str, np.ndarray] | None:
        """A frame whose z is up, and the pose of `source` in it. `target` if that is fixed."""
        with self._lock:
            known = sorted(map(frame_name, self._parents))
        frames = [target] if any(_is_called(target, name) for name in _FIXED) else []
        frames += [each for name in _FIXED + _BASES for each in known if _is_called(each, name)]
        for frame in frames:
            with suppress(TransformError):
                return frame, self.lookup(frame, source, stamp)
        return None

    @abstractmethod
    def _insert(self, transform: Any, static: bool) -> None: ...

    @abstractmethod
    def _clear(self) -> None: ...

    @abstractmethod
    def _lookup(self, target: str, source: str, stamp: int) -> np.ndarray: ...


@dataclass(frozen=True)
class _Link:
    stamp: int
    parent: str
    position: np.ndarray
    quaternion: np.ndarray


class TransformTree(Transforms):
    """tf2's rules, for bags and for machines without it.

    pytransform3d's own time series move along a screw, where tf2 moves along a straight line, so
    only its rotations and its inverse are used.
    """

    def __init__(self, cache_seconds: float = CACHE_SECONDS) -> None:
        super().__init__()
        self._cache = round(cache_seconds * 1e9)
        self._static: dict[str, _Link] = {}
        self._moving: dict[str, list[_Link]] = {}

    def ancestors(self, frame: str) -> list[str]:
        """The frame, its parent, and so on up to the root."""
        chain = [frame_name(frame)]
        while links := self._moving.get(chain[-1]) or self._static.get(chain[-1]):
            parent = (links[-1] if isinstance(links, list) else links).parent
            if parent in chain:
                raise TransformError(f"the tf tree has a loop through {parent!r}")
            chain.append(parent)
        return chain

    def _insert(self, transform: Any, static: bool) -> None:
        parent, child = frame_name(transform.header.frame_id), frame_name(transform.child_frame_id)
        link = _Link(_stamp_of(transform), parent, *parts_of(transform))
        is_rigid = np.isfinite(link.position).all() and abs(sum(link.quaternion**2) - 1) < 0.01
        if not (is_rigid and parent and child and parent != child):
            return
        (self._moving if static else self._static).pop(child, None)
        if static:
            self._static[child] = link
            return
        links = self._moving.setdefault(child, [])
        index = bisect_left(links, link.stamp, key=_STAMP)
        links[index : index + (index < len(links) and links[index].stamp == link.stamp)] = [link]
        del links[: bisect_left(links, links[-1].stamp - self._cache, key=_STAMP)]

    def _clear(self) -> None:
        self._moving.clear()

    def _lookup(self, target: str, source: str, stamp: int) -> np.ndarray:
        from pytransform3d.transformations import invert_transform

        chains = self.ancestors(target), self.ancestors(source)
        if (common := next((each for each in chains[0] if each in chains[1]), None)) is None:
            raise TransformError(
                f"tf does not connect {target!r} to {source!r}, whose root is {chains[1][-1]!r}"
            )
        paths = [chain[: chain.index(common)] for chain in chains]
        moving = [self._moving[each] for path in paths for each in path if each in self._moving]
        stamp = stamp or min((links[-1].stamp for links in moving), default=0)
        poses = [np.eye(4), np.eye(4)]
        for side, path in enumerate(paths):
            for child in path:
                poses[side] = self._pose(child, stamp) @ poses[side]
        return invert_transform(poses[0], check=False) @ poses[1]

    def _pose(self, child: str, stamp: int) -> np.ndarray:
        from pytransform3d.rotations import quaternion_slerp

        if link := self._static.get(child):
            return pose_of(link.position, link.quaternion)
        links = self._moving[child]
        if not links[0].stamp <= stamp <= links[-1].stamp:
            raise TransformError(
                f"tf has {child!r} from {links[0].stamp / 1e9:.3f} s to "
                f"{links[-1].stamp / 1e9:.3f} s, but not at {stamp / 1e9:.3f} s"
            )
        index = bisect_left(links, stamp, key=_STAMP)
        after = links[index]
        before = after if after.stamp == stamp else links[index - 1]
        if {before.parent, after.parent} != {links[-1].parent}:
            raise TransformError(f"{child!r} had another parent at {stamp / 1e9:.3f} s")
        if before is after:
            return pose_of(after.position, after.quaternion)
        share = (stamp - before.stamp) / (after.stamp - before.stamp)
        start, end = (np.roll(each.quaternion, 1) for each in (before, after))  # w goes first
        turn = quaternion_slerp(start, end, share, shortest_path=True)
        position = before.position + share * (after.position - before.position)
        return pose_of(position, np.roll(turn, -1))
