"""Which of a bag's tf topics are of the robot that carries a camera."""

from __future__ import annotations

import logging
from collections import defaultdict
from pathlib import PurePosixPath

from sesame_ros.data.bag_files import TF, Bag
from sesame_ros.errors import DataError
from sesame_ros.vision.transforms import frame_name

log = logging.getLogger(__name__)


def is_static(topic: str) -> bool:
    return "tf_static" in topic or topic.endswith("_static")


def _pair(topic: str) -> str:
    """The same for /robot/tf and /robot/tf_static."""
    return "/" + topic.strip().lstrip("/").replace("_static", "")


def tf_topics(bag: Bag, image: str, camera_frame: str, wanted: str = "") -> list[str]:
    """`wanted` or those nearest the `image` topic, and the others that do not contradict them.

    Robots in namespaces often give their frames the same names.
    """
    pairs = defaultdict(list)
    for topic in bag.topics_of(TF):
        pairs[_pair(topic)].append(topic)
    if wanted and _pair(wanted) not in pairs:
        raise DataError(
            f"{bag.path} has no tf on {wanted}, but on {', '.join(pairs) or 'no topic'}"
        )
    if len(pairs) < 2:
        return bag.topics_of(TF)
    children = {
        pair: {frame_name(it.child_frame_id) for _, tf in bag.read(topics) for it in tf.transforms}
        for pair, topics in pairs.items()
    }

    def rank(pair: str) -> tuple[bool, int, bool, bool, bool]:
        namespace = PurePosixPath(pair).parent.parts[1:]
        is_ours = set(namespace) <= set(PurePosixPath(image).parts)
        is_wanted = bool(wanted) and pair == _pair(wanted)
        has_camera = frame_name(camera_frame) in children[pair]
        return is_wanted, len(namespace) * is_ours, has_camera, is_ours, pair.endswith("/tf")

    chosen: list[str] = []
    for pair in sorted(pairs, key=rank, reverse=True):
        rivals = [each for each in pairs if each != pair and children[each] & children[pair]]
        if any(each in chosen for each in rivals):
            continue
        if equals := [each for each in rivals if rank(each) == rank(pair)]:
            log.warning(
                "%s and %s place the same frames, so it is left out: name one with --tf-topic",
                *(pair, equals[0]),
            )
        else:
            chosen.append(pair)
    return [topic for pair in chosen for topic in pairs[pair]]
