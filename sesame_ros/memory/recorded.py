"""The keyframes of a bag."""

from __future__ import annotations

import logging
from collections import Counter

from tqdm import tqdm

from sesame_ros.data.rgbd_bags import Recording
from sesame_ros.errors import DataError, SesameError
from sesame_ros.memory.room import Room
from sesame_ros.memory.walk import Walk
from sesame_ros.vision.transforms import TransformError

log = logging.getLogger(__name__)


def room_of(recording: Recording, frame: str, max_keyframes: int, *step: float) -> Room:
    """Frames without a pose or depth are passed over, with a warning. DataError if all are."""
    counts: Counter[type] = Counter()
    causes: dict[type, SesameError] = {}
    room = Room(frame, max_keyframes + 2)  # so that none is dropped before the limit is noticed
    walk = Walk(room, recording.viewpoints, *step)
    for each in tqdm(recording.frames(frame), "Reading", unit=" frames", leave=False, disable=None):
        try:
            if each.where is None:
                raise TransformError(each.no_pose)
            walk.offer(each.pixels, each.where, each.recorded)
        except SesameError as error:
            counts[type(error)] += 1
            causes.setdefault(type(error), error)
        if len(room.keyframes) > max_keyframes:
            break
    walk.flush()
    walk.catch_up()
    if len(room.keyframes) > max_keyframes:
        excess = f"the bag has over {max_keyframes} keyframes"
        raise SesameError(f"{excess}: raise --max-keyframes or --step")
    if not room.keyframes:
        why = "; ".join(map(str, causes.values())) or "they are blank"
        raise DataError(f"no frame can be placed in {frame!r}: {why}")
    for kind, cause in causes.items():
        log.warning("Passed over %d frames, such as one where %s", counts[kind], cause)
    return room
