"""What tf says of a camera's image: its optical frame, its pose, and which way is up."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np

from sesame_ros.errors import SesameError
from sesame_ros.vision.poses import separation
from sesame_ros.vision.transforms import TransformError, TransformTree, frame_name

# REP 105's frames, whose z is up. The first three stand still, and a base may tilt.
_FIXED, _BASES = ("odom", "map", "world"), ("base_footprint", "base_link")
# REP 103: an optical frame (x right, y down, z forward) in its body frame (x forward, z up).
_OPTICAL_IN_BODY = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
_HOUSING = 0.2, 10.0  # metres and degrees within which two frames are of one camera
_SAME_LENS = 0.005  # metres
_LEVEL = 0.25  # the sine of the most that a level axis slopes
_STILL_SECONDS, _STILL = 3.0, (0.02, 1.0)  # for an image with no stamp; metres, degrees


class NotOptical(TransformError):
    """It cannot be told which way the camera looks, so no position in its frame holds."""


@dataclass(frozen=True)
class Posed:
    frame: str
    pose: np.ndarray  # (4, 4) of the camera's optical frame, in `frame`

    @property
    def up(self) -> np.ndarray:
        """In the optical frame, if the z of `frame` is up."""
        return self.pose[2, :3]

    @property
    def is_fixed(self) -> bool:
        return any(_is_called(self.frame, name) for name in _FIXED)


@dataclass(frozen=True)
class Localisation:
    """A camera in a fixed frame, by way of the odometry frame that SLAM moves to correct it."""

    stamp: int  # nanoseconds
    source: str  # the image's frame_id
    camera: str  # its optical frame
    odom: str  # the fixed frame itself, if there is no other
    odom_pose: np.ndarray  # (4, 4) in the fixed frame
    in_odom: np.ndarray  # (4, 4) of the optical frame

    @property
    def pose(self) -> np.ndarray:
        return self.odom_pose @ self.in_odom


def _is_called(frame: str, name: str) -> bool:
    """As "robot1/odom" and "rover_odom" are "odom"."""
    return f"_{frame.lower().replace('/', '_')}".endswith(f"_{name}")


def _is_named_optical(frame: str) -> bool:
    return "optical" in frame.lower()


def _matches(pose: np.ndarray, other: np.ndarray) -> bool:
    return bool((np.ravel(separation(pose, other[None])) < _HOUSING).all())


class Viewpoints:
    """`source` is always an image's frame_id, and `stamp` its stamp in nanoseconds."""

    def __init__(self, tree: TransformTree) -> None:
        self.tree = tree
        self._settled: dict[str, Posed] = {}  # by how they stood, which changes as they move

    def optical(self, source: str) -> Posed:
        """The name of the optical frame of images stamped `source`, and its pose in `source`.

        Simulators often stamp images with the camera's body frame. Raises NotOptical.
        """
        itself = Posed(source, np.eye(4))
        if _is_named_optical(source) or not frame_name(source):
            return itself
        return self._by_its_neighbours(source) or self._by_gravity(source) or itself

    def _by_its_neighbours(self, source: str) -> Posed | None:
        """From the optical frames beside it, and from how it is fixed to those above."""
        itself, poses = Posed(source, np.eye(4)), {}
        for frame in filter(_is_named_optical, self.tree.frames()):
            with suppress(TransformError):
                poses[frame] = self.tree.lookup(source, frame, 0)
        if turned := [it for it, pose in poses.items() if _matches(pose, _OPTICAL_IN_BODY)]:
            is_colour = [it for it in turned if "color" in it.lower() or "rgb" in it.lower()]
            best = min(is_colour or turned, key=lambda it: float(np.linalg.norm(poses[it][:3, 3])))
            return Posed(best, poses[best])
        if any(_matches(pose, np.eye(4)) for pose in poses.values()):
            return itself
        for frame in self.tree.ancestors(source)[1:]:  # as the Azure Kinect's rgb_camera_link is
            if self.tree.latest(frame, source) is not None:
                break
            if (
                separation(self.tree.lookup(frame, source, 0), _OPTICAL_IN_BODY[None])[1]
                < _HOUSING[1]
            ):
                return itself
        return None

    def _by_gravity(self, source: str) -> Posed | None:
        """Cameras are seldom rolled: an optical frame's x is level, and a body frame's y."""
        if source in self._settled:
            return self._settled[source]
        for frame in self._grounds("", source):
            with suppress(TransformError):
                x, y, z = self.tree.lookup(frame, source, 0)[2, :3]
                break
        else:
            return None
        is_named_body = _is_called(source, "link") or _is_called(source, "body")
        # A camera that is carried may look anywhere, but a robot's seldom faces the ceiling.
        above = self.tree.ancestors(source)[1:]
        is_mounted = any(_is_called(each, name) for each in above for name in _BASES)
        if abs(x) < _LEVEL and y < -_LEVEL:
            self._settled[source] = Posed(source, np.eye(4))
        elif is_named_body and abs(y) < _LEVEL and z > -_LEVEL:
            self._settled[source] = Posed(f"{source}_optical", _OPTICAL_IN_BODY)
        elif is_named_body or (is_mounted and abs(y) < _LEVEL and z > _LEVEL):
            raise NotOptical(
                f"the image's frame {source!r} does not seem to be an optical one (z forward, "
                "y down), and tf has none beside it: publish one, with 'optical' in its name"
            )
        return self._settled.get(source)

    def check_aligned(self, source: str, depth_frame: str) -> None:
        """Raises SesameError if depth that is stamped `depth_frame` is from another lens."""
        if len({frame_name(source), frame_name(depth_frame)} - {""}) < 2:
            return
        with suppress(TransformError):
            if np.linalg.norm(self.tree.lookup(source, depth_frame, 0)[:3, 3]) < _SAME_LENS:
                return
        raise SesameError(
            f"depth is in the frame {depth_frame!r}, and tf does not put that where the image's "
            f"{source!r} is: use depth that is aligned to the image, and stamped with its frame"
        )

    def pose(self, target: str, source: str, stamp: int, age: float = 0.0) -> np.ndarray:
        """(4, 4): the optical frame in `target`. Raises TransformError.

        An image with no stamp, which arrived `age` seconds ago, has a pose only if the camera has
        been standing still.
        """
        pose = self.tree.lookup(target, source, stamp) @ self.optical(source).pose
        if not (stamp or self.tree.is_still(target, source, _STILL_SECONDS + age, *_STILL)):
            raise TransformError(
                f"the image has no stamp, and the camera has not stood still in {target!r} for "
                f"{_STILL_SECONDS:g} s, so its pose is unknown: have the driver stamp its images"
            )
        return pose

    def ground(self, source: str, stamp: int, age: float = 0.0, prefer: str = "") -> Posed | None:
        """In the steadiest frame whose z is up. That is `prefer`, if it is a fixed one."""
        with suppress(TransformError):
            for frame in self._grounds(prefer, source):
                with suppress(TransformError):
                    return Posed(frame, self.pose(frame, source, stamp, age))
        return None

    def _grounds(self, prefer: str, source: str) -> list[str]:
        """Those above the camera come first, since the others may be another robot's."""
        above = self.tree.ancestors(source)[1:]
        first = [prefer] * any(_is_called(prefer, name) for name in _FIXED)
        return first + [
            frame
            for known in (above, self.tree.frames() if above else [])
            for name in _FIXED + _BASES
            for frame in known
            if _is_called(frame, name)
        ]

    def up(self, source: str, stamp: int) -> np.ndarray | None:
        """Against gravity, roughly: the latest pose serves where that of `stamp` is not known."""
        with suppress(TransformError):
            optical = self.optical(source).pose
            for frame, moment in product(self._grounds("", source), (stamp, 0)):
                with suppress(TransformError):
                    return (self.tree.lookup(frame, source, moment) @ optical)[2, :3]
        return None

    def localise(self, fixed: str, source: str, stamp: int, age: float = 0.0) -> Localisation:
        """As `pose`, in two parts."""
        pose, above = self.pose(fixed, source, stamp, age), self.tree.ancestors(source)[1:]
        below = above[: above.index(fixed)] if fixed in above else []
        named = (each for each in reversed(below) if "odom" in each.lower())
        odom = next((it for it in named if self.tree.latest(it, source) is not None), fixed)
        odom_pose, camera = self.tree.lookup(fixed, odom, stamp), self.optical(source).frame
        return Localisation(stamp, source, camera, odom, odom_pose, np.linalg.inv(odom_pose) @ pose)
