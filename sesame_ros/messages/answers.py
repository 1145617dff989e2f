"""An Answer message back to the plain type, with masks the size of the frame."""

from __future__ import annotations

from typing import Any

import numpy as np

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.errors import ErrorCode
from sesame_ros.messages.camera import nanoseconds, to_mask


def full_mask(answer: Any, instance: Any) -> np.ndarray:
    """An Instance message's cropped mask, put back in its frame."""
    mask, roi = np.zeros((answer.image_height, answer.image_width), bool), instance.roi
    rows, columns = (
        slice(roi.y_offset, roi.y_offset + roi.height),
        slice(roi.x_offset, roi.x_offset + roi.width),
    )
    mask[rows, columns] = to_mask(instance.mask)
    return mask


def to_answer(message: Any) -> Answer:
    """Without 3D."""
    same = "presence reply expression id query model image_width image_height error_msg".split()
    instances, alternatives = (
        [Instance(each.label, each.score, full_mask(message, each)) for each in listed]
        for listed in (message.instances, message.alternatives)
    )
    return Answer(
        Outcome(message.outcome),
        instances=instances,
        alternatives=alternatives,
        error_code=ErrorCode(message.error_code),
        warnings=list(message.warnings),
        latency=nanoseconds(message.latency) / 1e9,
        **{name: getattr(message, name) for name in same},
    )


def to_tool_result(message: Any, sightings: Any = None, reasons: Any = None) -> dict[str, Any]:
    """An Answer message for an LLM planner: plain JSON values, and no masks.

    With its Sightings message, each object has its id. With its Reasons, it lists them.
    """

    def described(instance: Any) -> dict[str, Any]:
        located = {
            name: [round(getattr(vector, axis), 3) for axis in "xyz"] if instance.has_3d else None
            for name, vector in (("position", instance.pose.position), ("size", instance.size))
        }
        return {"label": instance.label, "score": round(instance.score, 2), **located}

    result: dict[str, Any] = {
        "outcome": Outcome(message.outcome).name,
        "presence": round(message.presence, 2),
        "reply": message.reply,
        "frame_id": message.header.frame_id,
        "instances": [described(each) for each in message.instances],
        "alternatives": [described(each) for each in message.alternatives],
        "error_msg": message.error_msg,
        "warnings": list(message.warnings),
    }
    if reasons is not None:
        result["reasons"] = [
            {
                "words": each.words,
                "chance": round(each.chance, 2),
                "bbox": [each.roi.x_offset, each.roi.y_offset, each.roi.width, each.roi.height],
            }
            for each in reasons.reasons
        ]
    for role in ("instances", "alternatives") if sightings else ():
        for each, sighting in zip(result[role], getattr(sightings, role), strict=True):
            each["id"] = sighting.id
            if sighting.located and sighting.pose.header.frame_id != result["frame_id"]:
                spot = sighting.pose.pose.position
                each["target_frame"] = sighting.pose.header.frame_id
                each["target_position"] = [round(getattr(spot, axis), 3) for axis in "xyz"]
    return result
