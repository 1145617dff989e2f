"""An answer as ROS messages. rclpy does not check field types, so every number is cast."""

from __future__ import annotations

from array import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Vector3
from sensor_msgs.msg import Image, PointCloud2, PointField, RegionOfInterest
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from sesame_ros import msg
from sesame_ros.answer import Answer, Box3D, Instance, Outcome, Placement
from sesame_ros.vision.overlay import COLOURS
from sesame_ros.vision.poses import quaternion_of

try:
    from vision_msgs import msg as vision_msgs
except ImportError:
    vision_msgs = None


def duration(seconds: float) -> Duration:
    return Duration(sec=int(seconds), nanosec=int(seconds % 1 * 1e9))


def image_message(pixels: np.ndarray, header: Header) -> Image:
    """RGB as rgb8, or a boolean mask as mono8."""
    is_mask = pixels.dtype == bool
    pixels = pixels * np.uint8(255) if is_mask else pixels
    return Image(
        header=header,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding="mono8" if is_mask else "rgb8",
        step=pixels[0].nbytes,
        data=array("B", pixels.tobytes()),  # any other type is checked byte by byte
    )


def depth_message(values: np.ndarray, header: Header) -> Image:
    """(height, width) uint16 millimetres as 16UC1, or float metres as 32FC1."""
    if values.ndim != 2 or (values.dtype != np.uint16 and values.dtype.kind != "f"):
        raise ValueError(f"depth must be 2D uint16 or float, not {values.shape} {values.dtype}")
    is_whole = values.dtype == np.uint16
    message = image_message(values.astype("<u2" if is_whole else "<f4"), header)
    message.encoding = "16UC1" if is_whole else "32FC1"
    return message


def xyz(kind: type, values: np.ndarray) -> Any:
    return kind(**dict(zip("xyzw", map(float, values), strict=False)))


def _pose(box: Box3D) -> Pose:
    return Pose(position=xyz(Point, box.centre), orientation=xyz(Quaternion, box.orientation))


def pose_message(pose: np.ndarray, header: Header) -> PoseStamped:
    """Of a (4, 4) pose."""
    position, turn = xyz(Point, pose[:3, 3]), xyz(Quaternion, quaternion_of(pose[:3, :3]))
    return PoseStamped(header=header, pose=Pose(position=position, orientation=turn))


def header_of(placed: Placement, frame: str = "") -> Header:
    """Of the image that shows it, or with that stamp in another frame."""
    sec, nanosec = divmod(placed.stamp, 10**9)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame or placed.camera_frame)


def _in_target_frame(answer: Answer, header: Header) -> Header:
    """The frame that `_box` gives them in. One image's objects are all placed, or none is."""
    placed = next((each.placed for each in (*answer.instances, *answer.alternatives)), None)
    return header_of(placed, placed.frame) if placed else header


def _box(instance: Instance) -> Box3D | None:
    placed = instance.placed
    return placed.box if placed and placed.frame != placed.camera_frame else instance.box3d


def _roi(bbox: tuple[int, int, int, int]) -> RegionOfInterest:
    x, y, width, height = map(int, bbox)
    return RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height)


def _instance_message(instance: Instance, header: Header) -> msg.Instance:
    header = header_of(instance.placed) if instance.placed else header
    x, y, width, height = instance.bbox
    message = msg.Instance(
        label=_text(instance.label),
        score=float(instance.score),
        roi=_roi(instance.bbox),
        mask=image_message(instance.mask[y : y + height, x : x + width], header),
        valid_depth_fraction=float(instance.valid_depth_fraction),
    )
    if box := instance.box3d:
        message.has_3d, message.pose, message.size = True, _pose(box), xyz(Vector3, box.size)
    return message


def _text(text: str) -> str:
    return text.replace("\0", " ")  # a model can write one, and it ends a C string


def answer_message(answer: Answer, header: Header) -> msg.Answer:
    texts = ("id", "query", "expression", "model", "reply", "error_msg")
    return msg.Answer(
        header=header,
        outcome=int(answer.outcome),
        presence=float(answer.presence),
        instances=[_instance_message(each, header) for each in answer.instances],
        alternatives=[_instance_message(each, header) for each in answer.alternatives],
        image_width=int(answer.image_width),
        image_height=int(answer.image_height),
        error_code=int(answer.error_code),
        warnings=answer.warnings,
        **{name: _text(getattr(answer, name)) for name in texts},
    )


def sightings_message(answer: Answer, message: msg.Answer) -> msg.Sightings:
    """`message` is the answer's."""

    def sighting(plain: Instance, instance: msg.Instance) -> msg.Sighting:
        seen = msg.Sighting(id=int(plain.id), header=instance.mask.header, instance=instance)
        seen.views = plain.placed.views if plain.placed else 1
        if (placed := plain.placed) and placed.box:
            header = header_of(placed, placed.frame)
            seen.located, seen.size = True, xyz(Vector3, placed.box.size)
            seen.pose = PoseStamped(header=header, pose=_pose(placed.box))
            seen.viewpoint = pose_message(placed.viewpoint, header)
        return seen

    listed = {
        role: [*map(sighting, getattr(answer, role), getattr(message, role))]
        for role in ("instances", "alternatives")
    }
    return msg.Sightings(id=message.id, **listed)


def reasons_message(answer: Answer) -> msg.Reasons:
    reasons = [
        msg.Reason(words=_text(each.words), chance=float(each.chance), roi=_roi(each.bbox))
        for each in answer.reasons
    ]
    return msg.Reasons(id=_text(answer.id), reasons=reasons)


def correction_message(answer: msg.Answer) -> msg.Correction:
    return msg.Correction(
        header=answer.header,
        id=answer.id,
        query=answer.query,
        reply=answer.reply,
        suggestions=[alternative.label for alternative in answer.alternatives],
    )


def points_message(answer: Answer, header: Header) -> PointCloud2:
    """The surface under the published mask, so empty unless FOUND."""
    box = _box(answer.instances[0]) if answer.outcome is Outcome.FOUND else None
    points = (box.points if box else np.empty((0, 3))).astype("<f4")
    return PointCloud2(
        header=_in_target_frame(answer, header),
        height=1,
        width=len(points),
        fields=[
            PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
            for index, name in enumerate("xyz")
        ],
        point_step=12,
        row_step=points.nbytes,
        data=array("B", points.tobytes()),
        is_dense=True,
    )


def box_markers(
    box: Box3D, label: str, outcome: Outcome, header: Header, namespace: str, id_: int
) -> list[Marker]:
    """Two: the box, with the object's id, and its label, with the negative of that."""
    red, green, blue = (value / 255 for value in COLOURS[outcome])
    shapes = (
        (id_, Marker.CUBE, xyz(Vector3, box.size), 0.4),
        (-id_, Marker.TEXT_VIEW_FACING, Vector3(z=0.04), 1.0),
    )
    markers = []
    for number, kind, scale, alpha in shapes:
        marker = Marker(header=header, ns=namespace, id=int(number), type=kind, scale=scale)
        marker.pose, marker.text = _pose(box), _text(label)
        marker.color = ColorRGBA(r=red, g=green, b=blue, a=alpha)
        markers.append(marker)
    return markers


def markers_message(answer: Answer, header: Header) -> MarkerArray:
    header = _in_target_frame(answer, header)
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for role, outcome in (("instances", answer.outcome), ("alternatives", Outcome.ABSENT)):
        for instance in getattr(answer, role):
            if box := _box(instance):
                markers += box_markers(box, instance.label, outcome, header, role, instance.id)
    return MarkerArray(markers=markers)


def detections_message(answer: Answer, header: Header) -> Any:
    """The instances that are there and have 3D. Guesses and alternatives are no detections."""
    detections: list[Any] = []
    header = _in_target_frame(answer, header)
    for instance in answer.instances if answer.outcome is not Outcome.UNCERTAIN else []:
        if box := _box(instance):
            result = vision_msgs.ObjectHypothesisWithPose()
            result.hypothesis.class_id = _text(instance.label)
            result.hypothesis.score, result.pose.pose = float(instance.score), _pose(box)
            bbox = vision_msgs.BoundingBox3D(center=_pose(box), size=xyz(Vector3, box.size))
            name = str(instance.id)
            detections.append(
                vision_msgs.Detection3D(header=header, results=[result], bbox=bbox, id=name)
            )
    return vision_msgs.Detection3DArray(header=header, detections=detections)
