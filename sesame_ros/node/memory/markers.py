"""The memory for RViz: where the camera looked, and what searches have found."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from sesame_ros.answer import Box3D, Outcome
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.memory.landmarks import Landmark
from sesame_ros.node.common.outputs import box_markers, xyz

_GAZE = 0.15  # metres


def memory_markers(
    frame: str, keyframes: Sequence[Keyframe], landmarks: Sequence[Landmark]
) -> MarkerArray:
    """Views are blue once indexed, and grey before."""
    header = Header(frame_id=frame)
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for name, is_indexed, blue in (("views", True, 1.0), ("unindexed", False, 0.5)):
        poses = [each.pose for each in keyframes if (each.features is not None) == is_indexed]
        ends = [it[:3, 3] + ahead * it[:3, 2] for it in poses for ahead in (0, _GAZE)]
        lines = Marker(header=header, ns=name, type=Marker.LINE_LIST, scale=Vector3(x=0.01))
        lines.points = [xyz(Point, end) for end in ends]
        lines.color = ColorRGBA(r=0.5, g=0.5, b=blue, a=1.0)
        markers += [lines] if ends else []
    for each in landmarks:
        parts = each.centre, each.orientation, each.size
        centre, orientation, size = map(np.array, parts)
        box = Box3D(centre, orientation, size, np.empty((0, 3)))
        name, outcome = ("gone", Outcome.ABSENT) if each.is_gone else ("objects", Outcome.FOUND)
        markers += box_markers(box, f"{each.id} {each.label}", outcome, header, name, 2 * each.id)
    return MarkerArray(markers=markers)
