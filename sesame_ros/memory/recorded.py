"""The keyframes of a bag."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator

from tqdm import tqdm

from sesame_ros.data.rgbd_bags import Recording
from sesame_ros.errors import DataError, SesameError
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.memory.selection import Selector
from sesame_ros.messages.rgbd import misalignment
from sesame_ros.vision.transforms import TransformError

log = logging.getLogger(__name__)


def keyframes_of(recording: Recording, frame: str, selector: Selector) -> Iterator[Keyframe]:
    """Frames without a pose or depth are passed over, with a warning. DataError if all are."""
    counts: Counter[type] = Counter()
    causes: dict[type, SesameError] = {}
    kept = 0
    for each in tqdm(recording.frames(frame), "Reading", unit=" frames", leave=False, disable=None):
        if not each.number and each.depth:
            for warning in misalignment(each.image, each.depth):
                log.warning(warning)
        try:
            if each.pose is None:
                raise TransformError(each.no_pose)
            keyframe = selector.offer(
                each.pixels, each.pose, each.stamp, each.image.header.frame_id
            )
        except SesameError as error:
            counts[type(error)] += 1
            causes.setdefault(type(error), error)
            continue
        if keyframe:
            kept += 1
            yield keyframe
    if last := selector.flush():
        yield last
    elif not kept:
        why = "; ".join(map(str, causes.values())) or "they are blank"
        raise DataError(f"no frame can be placed in {frame!r}: {why}")
    for kind, cause in causes.items():
        log.warning("Passed over %d frames, such as one where %s", counts[kind], cause)
