"""From an answer to a plan, saying in that answer why anything is missing from it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.language import speech
from sesame_ros.picking.gripper import Gripper
from sesame_ros.picking.plan import Destination, Grip, Plan, plan_pick, without_geometry
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.depth import grown
from sesame_ros.vision.poses import pose_of
from sesame_ros.vision.upright import Roll

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine
    from sesame_ros.engines.scene import Scene

_MOST_OF_THE_WHOLE = 0.8  # a "part" that covers more is the whole thing again


def plan_for(
    engine: Engine,
    scene: Scene,
    answer: Answer,
    gripper: Gripper | None = None,
    progress: Progress | None = None,
    hindrance: str = "",
) -> Plan:
    """For the first instance of an answer about `scene`. It is empty unless that is FOUND.

        answer = engine.ask(scene, "put the banana on the plate")   # or Conversation.say
        plan = plan_for(engine, scene, answer)
        print(plan.grasps[0].pose, plan.places[0])

    Poses are in the camera's optical frame. Where there are no grasps, or no places though the
    destination was found, the reason is added to the answer's `warnings`. `hindrance` is such a
    reason, if the caller knows of one.
    """
    if answer.outcome is not Outcome.FOUND:
        return Plan()
    wanted = engine.parse(Query(answer.query)).wanted
    if wanted and wanted[0].is_spot and (spot := answer.instances[0].box3d):
        return Plan(places=[pose_of(spot.centre, spot.orientation)])  # there is nothing to grasp
    there, progress = answer.destination, progress or Progress()
    is_there = there is not None and there.outcome is Outcome.FOUND
    if hindrance or not scene.depth:
        plan = without_geometry(hindrance or "there is no depth")
    else:
        progress.enter("grasp")
        # "Left" is that of the upright picture, here as in the words for the object.
        roll = Roll.to_upright(scene.depth.up)
        look = partial(_find_part, engine, scene, answer, roll, progress)
        grip, destination = Grip(answer.grip, look) if answer.grip else None, None
        if there and is_there:
            destination = Destination(str(answer.relation), roll.instance(there.instances[0]))
        depth, thing = roll.depth(scene.depth), roll.instance(answer.instances[0])
        plan = plan_pick(depth, thing, gripper or Gripper(), grip, destination)
        plan = plan.moved(roll.pose(np.eye(4)))
    if len(answer.instances) > 1:
        answer.warnings.append("a pick takes one object: these grasps are for the first")
    if not plan.grasps:
        _explain(answer, "grasps", "I cannot pick it up", plan.why_no_grasps)
    if is_there and not plan.places:
        _explain(answer, "places", "I cannot put it there", plan.why_no_places)
    return plan


def _explain(answer: Answer, missing: str, remark: str, reason: str) -> None:
    answer.warnings.append(f"no {missing}: {reason}")
    if reason not in answer.reply:
        answer.reply = speech.with_remark(answer.reply, f"{remark}: {reason}.")


def _find_part(
    engine: Engine, scene: Scene, answer: Answer, roll: Roll, progress: Progress
) -> np.ndarray | None:
    """The mask of the part that it is to be held by: that of this object, not of its twin."""
    whole = answer.instances[0]
    found = engine.ask(scene, Query(f"the {answer.grip} of {whole.label}", bare=True), progress)
    progress.check()
    near = grown(whole.mask, max(whole.mask.shape) // 100)
    parts = [
        each.mask
        for each in (found.instances if found.outcome in (Outcome.FOUND, Outcome.AMBIGUOUS) else ())
        if (each.mask & near).any() and each.mask.sum() < _MOST_OF_THE_WHOLE * whole.mask.sum()
    ]
    if not parts:
        return None
    return roll.pixels(max(parts, key=lambda mask: (mask & near).sum() / mask.sum()))
