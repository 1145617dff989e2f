"""An answer as ROS messages. rclpy does not check field types, so every number is cast."""

from __future__ import annotations

from array import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Vector3
from sensor_msgs.msg import Image, PointCloud2, PointField, RegionOfInterest
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from sesame_ros import msg
from sesame_ros.answer import Answer, Box3D, Instance, Outcome
from sesame_ros.vision.overlay import COLOURS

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


def _xyz(kind: type, values: np.ndarray) -> Any:
    return kind(**dict(zip("xyzw", map(float, values), strict=False)))


def _pose(box: Box3D) -> Pose:
    return Pose(position=_xyz(Point, box.centre), orientation=_xyz(Quaternion, box.orientation))


def _instance_message(instance: Instance, header: Header) -> msg.Instance:
    x, y, width, height = instance.bbox
    message = msg.Instance(
        label=_text(instance.label),
        score=float(instance.score),
        roi=RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height),
        mask=image_message(instance.mask[y : y + height, x : x + width], header),
        valid_depth_fraction=float(instance.valid_depth_fraction),
    )
    if box := instance.box3d:
        message.has_3d, message.pose, message.size = True, _pose(box), _xyz(Vector3, box.size)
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


def sightings_message(answer: Answer, message: msg.Answer, target_frame: str) -> msg.Sightings:
    """`message` is the answer's. Objects are located only if the target frame is the camera's."""
    header = message.header

    def sighting(id_: int, instance: msg.Instance) -> msg.Sighting:
        seen = msg.Sighting(id=int(id_), header=header, instance=instance, views=1)
        if instance.has_3d and target_frame in ("", header.frame_id):
            seen.located, seen.size = True, instance.size
            seen.pose = PoseStamped(header=header, pose=instance.pose)
            seen.viewpoint = PoseStamped(header=header)
        return seen

    listed = {
        role: [
            sighting(plain.id, instance)
            for plain, instance in zip(getattr(answer, role), getattr(message, role), strict=True)
        ]
        for role in ("instances", "alternatives")
    }
    return msg.Sightings(id=message.id, **listed)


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
    box = answer.instances[0].box3d if answer.outcome is Outcome.FOUND else None
    points = (box.points if box else np.empty((0, 3))).astype("<f4")
    return PointCloud2(
        header=header,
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


def markers_message(answer: Answer, header: Header) -> MarkerArray:
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for role, outcome in (("instances", answer.outcome), ("alternatives", Outcome.ABSENT)):
        red, green, blue = (value / 255 for value in COLOURS[outcome])
        for instance in getattr(answer, role):
            if box := instance.box3d:
                for kind, scale, alpha in (
                    (Marker.CUBE, _xyz(Vector3, box.size), 0.4),
                    (Marker.TEXT_VIEW_FACING, Vector3(z=0.04), 1.0),
                ):
                    marker = Marker(header=header, ns=role, id=len(markers), type=kind, scale=scale)
                    marker.pose, marker.text = _pose(box), _text(instance.label)
                    marker.color = ColorRGBA(r=red, g=green, b=blue, a=alpha)
                    markers.append(marker)
    return MarkerArray(markers=markers)


def detections_message(answer: Answer, header: Header) -> Any:
    """The instances that are there and have 3D. Guesses and alternatives are no detections."""
    detections: list[Any] = []
    for instance in answer.instances if answer.outcome is not Outcome.UNCERTAIN else []:
        if box := instance.box3d:
            result = vision_msgs.ObjectHypothesisWithPose()
            result.hypothesis.class_id = _text(instance.label)
            result.hypothesis.score, result.pose.pose = float(instance.score), _pose(box)
            bbox = vision_msgs.BoundingBox3D(center=_pose(box), size=_xyz(Vector3, box.size))
            name = f"{answer.id}/{len(detections)}"
            detections.append(
                vision_msgs.Detection3D(header=header, results=[result], bbox=bbox, id=name)
            )
    return vision_msgs.Detection3DArray(header=header, detections=detections)
