"""The memory as messages: where the camera looked, and what searches have found."""

from __future__ import annotations

from collections.abc import Sequence

from geometry_msgs.msg import Point, Quaternion, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from sesame_ros import msg
from sesame_ros.answer import Outcome
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.node.common.outputs import box_markers, xyz
from sesame_ros.objects.landmarks import Landmark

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
        name, outcome = ("gone", Outcome.ABSENT) if each.is_gone else ("objects", Outcome.FOUND)
        markers += box_markers(each.box, f"{each.id} {each.label}", outcome, header, name, each.id)
    return MarkerArray(markers=markers)


def objects_message(frame: str, landmarks: Sequence[Landmark]) -> msg.Sightings:
    """Each object that is not known to be gone: its id, label and box."""
    sightings = []
    for each in (each for each in landmarks if not each.is_gone):
        seen = msg.Sighting(id=each.id, located=True, size=xyz(Vector3, each.box.size))
        seen.header.stamp.sec, seen.header.stamp.nanosec = divmod(each.stamp, 10**9)
        seen.instance.label, seen.pose.header.frame_id = each.label, frame
        seen.pose.pose.position = xyz(Point, each.box.centre)
        seen.pose.pose.orientation = xyz(Quaternion, each.box.orientation)
        sightings.append(seen)
    return msg.Sightings(instances=sightings)
