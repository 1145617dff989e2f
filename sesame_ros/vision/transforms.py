"""Where one frame was in another at a moment, from the contents of /tf and /tf_static."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from threading import RLock
from typing import Any

import numpy as np

from sesame_ros.errors import SesameError
from sesame_ros.vision.poses import pose_of

CACHE_SECONDS = 120.0  # a query may wait a minute for the model before its frame is looked up
JUMP = 10**9  # nanoseconds back that may mean a restart of the clock
_RESTART_LINKS, _RESTART_SPAN = 3, JUMP // 2  # of a frame's late transforms in a row
_STAMP = attrgetter("stamp")


class TransformError(SesameError):
    """No transform is known. The message says why."""


def frame_name(text: str) -> str:
    """ROS 1 wrote a leading slash, which tf2 drops."""
    return text.strip().removeprefix("/")


@dataclass(frozen=True, eq=False)
class _Link:
    stamp: int
    parent: str
    position: np.ndarray
    quaternion: np.ndarray  # x, y, z, w

    @classmethod
    def of(cls, transform: Any) -> _Link:
        stamp, parent = transform.header.stamp, frame_name(transform.header.frame_id)
        shift, turn = transform.transform.translation, transform.transform.rotation
        return cls(
            int(stamp.sec) * 10**9 + int(stamp.nanosec),
            parent,
            np.array([shift.x, shift.y, shift.z]),
            np.array([turn.x, turn.y, turn.z, turn.w]),
        )

    @property
    def is_rigid(self) -> bool:
        return bool(np.isfinite(self.position).all() and abs(sum(self.quaternion**2) - 1) < 0.01)


class _History:
    """One moving frame's transforms, by stamp.

    As in tf2, a late one joins the others, or is ignored if it is older than the cache. tf2 learns
    of a jump in time only from the node's clock, which a bag without /clock never moves. So a
    history also starts anew when the frame's transforms carry on from an earlier time.
    """

    def __init__(self, first: _Link, cache: int) -> None:
        self.links, self._cache = [first], cache
        self._late: list[_Link] = []  # in a row, and each after the one before
        self.is_doubted = False  # the camera's stamps went back, and this frame is yet to tell

    def add(self, link: _Link) -> None:
        newest = self.links[-1].stamp
        if self._late and self._late[-1].stamp <= link.stamp < newest:
            self._late += [link] * (link.stamp > self._late[-1].stamp)
        else:
            self._late = [link] * (0 < link.stamp < newest - JUMP)
        late, was_doubted, self.is_doubted = self._late, self.is_doubted, False
        is_steady = len(late) >= _RESTART_LINKS and late[-1].stamp - late[0].stamp >= _RESTART_SPAN
        if late and (was_doubted or is_steady):
            self.links, self._late = late, []
            return
        links, index = self.links, bisect_left(self.links, link.stamp, key=_STAMP)
        links[index : index + (index < len(links) and links[index].stamp == link.stamp)] = [link]
        del links[: bisect_left(links, links[-1].stamp - self._cache, key=_STAMP)]

    def doubt(self, stamp: int) -> None:
        if self.links[-1].stamp <= stamp + JUMP:
            return
        if self._late:
            self.links, self._late = self._late, []
        else:
            self.is_doubted = True

    def at(self, stamp: int) -> _Link | None:
        """None outside its span. Positions move along a straight line, as in tf2."""
        from pytransform3d.rotations import quaternion_slerp

        if self.is_doubted or not self.links[0].stamp <= stamp <= self.links[-1].stamp:
            return None
        index = bisect_left(self.links, stamp, key=_STAMP)
        if (after := self.links[index]).stamp == stamp:
            return after
        if (before := self.links[index - 1]).parent != after.parent:
            return before
        share = (stamp - before.stamp) / (after.stamp - before.stamp)
        start, end = (np.roll(each.quaternion, 1) for each in (before, after))  # w goes first
        turn = np.roll(quaternion_slerp(start, end, share, shortest_path=True), -1)
        position = before.position + share * (after.position - before.position)
        return _Link(stamp, after.parent, position, turn)


class TransformTree:
    """The rules of tf2's buffer, for nodes and bags alike.

    Stamps are nanoseconds. One thread may add while others look up.
    """

    def __init__(self, cache_seconds: float = CACHE_SECONDS) -> None:
        self._lock, self._cache = RLock(), round(cache_seconds * 1e9)
        self._static: dict[str, _Link] = {}
        self._moving: dict[str, _History] = {}

    def add(self, transforms: Iterable[Any], static: bool = False) -> None:
        """Take TransformStamped messages. Those that tf2 would refuse are ignored."""
        with self._lock:
            for transform in transforms:
                link, child = _Link.of(transform), frame_name(transform.child_frame_id)
                if not (link.is_rigid and link.parent and child and link.parent != child):
                    continue
                (self._moving if static else self._static).pop(child, None)
                if static:
                    self._static[child] = link
                elif child in self._moving:
                    self._moving[child].add(link)
                else:
                    self._moving[child] = _History(link, self._cache)

    def clear(self) -> None:
        """The clock has jumped back. Static transforms stay."""
        with self._lock:
            self._moving.clear()

    def doubt(self, stamp: int) -> None:
        """The camera's stamps went back to `stamp`. Each frame whose own do so starts anew."""
        with self._lock:
            for history in self._moving.values():
                history.doubt(stamp)

    def ancestors(self, frame: str, stamp: int = 0) -> list[str]:
        """The frame, its parent, and so on up to the root. A stamp of 0 means the latest."""
        chain = [frame_name(frame)]
        with self._lock:
            while parent := self._parent(chain[-1], stamp):
                if parent in chain:
                    raise TransformError(f"the tf tree has a loop through {parent!r}")
                chain.append(parent)
        return chain

    def _parent(self, child: str, stamp: int) -> str:
        if history := self._moving.get(child):
            index = bisect_left(history.links, stamp + 1, key=_STAMP) if stamp else 0
            return history.links[index - 1].parent
        return self._static[child].parent if child in self._static else ""

    def frames(self) -> list[str]:
        with self._lock:
            children = [*self._static, *self._moving]
            return sorted({*children, *(self._parent(each, 0) for each in children)})

    def _paths(self, target: str, source: str, stamp: int) -> list[list[str]]:
        """From each, up to just below their common ancestor."""
        if not frame_name(source):
            raise TransformError("the image has no frame_id")
        ours, theirs = self.ancestors(target, stamp), self.ancestors(source, stamp)
        if (common := next((each for each in ours if each in theirs), None)) is None:
            raise TransformError(
                f"tf does not connect {ours[0]!r} to {theirs[0]!r}, whose root is {theirs[-1]!r}"
            )
        return [chain[: chain.index(common)] for chain in (ours, theirs)]

    def _histories(self, target: str, source: str) -> list[_History]:
        ours, theirs = self._paths(target, source, 0)
        return [self._moving[each] for each in ours + theirs if each in self._moving]

    def latest(self, target: str, source: str) -> int | None:
        """The last stamp that all transforms between them reach. None if all are static."""
        with self._lock:
            return min((it.links[-1].stamp for it in self._histories(target, source)), default=None)

    def lookup(self, target: str, source: str, stamp: int) -> np.ndarray:
        """(4, 4): the pose of `source` in `target`. A stamp of 0 means the latest.

        It interpolates, and never extrapolates. Raises TransformError.
        """
        with self._lock:
            paths, poses = self._paths(target, source, stamp), [np.eye(4), np.eye(4)]
            stamp = stamp or self.latest(target, source) or 0
            for side, path in enumerate(paths):
                for child in path:
                    poses[side] = self._pose(child, stamp) @ poses[side]
        return np.linalg.inv(poses[0]) @ poses[1]

    def _pose(self, child: str, stamp: int) -> np.ndarray:
        if link := self._static.get(child) or self._moving[child].at(stamp):
            return pose_of(link.position, link.quaternion)
        first, last = (self._moving[child].links[end] for end in (0, -1))
        raise TransformError(
            f"tf has {child!r} from {first.stamp / 1e9:.3f} s to "
            f"{last.stamp / 1e9:.3f} s, but not at {stamp / 1e9:.3f} s"
        )

    def is_still(
        self, target: str, source: str, seconds: float, metres: float, degrees: float
    ) -> bool:
        """Whether each transform between them is known to have kept within that, for that long."""
        with self._lock:
            for history in self._histories(target, source):
                links = history.links
                since = links[-1].stamp - round(seconds * 1e9)
                if not (start := bisect_left(links, since + 1, key=_STAMP)):
                    return False
                shifts = np.array([each.position for each in links[start - 1 :]])
                turns = np.array([each.quaternion for each in links[start - 1 :]])
                turns /= np.linalg.norm(turns, axis=1, keepdims=True)
                if np.linalg.norm(shifts - shifts[-1], axis=1).max() > metres or (
                    np.abs(turns @ turns[-1]).min() < np.cos(np.radians(degrees) / 2)
                ):
                    return False
        return True
