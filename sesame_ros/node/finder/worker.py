"""What runs on the model's thread: decode the frame, ask the engine, add 3D, build messages."""

from __future__ import annotations

import random
import time
from collections.abc import Collection, Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from std_msgs.msg import Header

from sesame_ros import msg
from sesame_ros.answer import Answer, Instance, Outcome, Query
from sesame_ros.conversation.talk import Conversation, Conversations
from sesame_ros.engines.scene import LastScene, Scene
from sesame_ros.engines.upright import upright
from sesame_ros.messages.camera import to_rgb
from sesame_ros.node.common import outputs
from sesame_ros.node.common.camera import Frame
from sesame_ros.node.common.shared_model import SharedModel, shared_model
from sesame_ros.node.common.surroundings import Surroundings
from sesame_ros.node.common.transforms import Listener
from sesame_ros.node.finder.picks import Picks
from sesame_ros.node.finder.settings import FinderSettings
from sesame_ros.objects.identities import Identities
from sesame_ros.objects.ids import FINDER_IDS
from sesame_ros.options import Options
from sesame_ros.picking.drawing import draw_pick
from sesame_ros.picking.gripper import Gripper
from sesame_ros.picking.known import ask_about
from sesame_ros.picking.plan import Plan
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.transforms import frame_name
from sesame_ros.vision.upright import Roll
from sesame_ros.vision.viewpoints import Posed

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine


@dataclass(frozen=True)
class Turn:
    """What makes a query part of a conversation."""

    conversation: Hashable  # empty: it is not remembered
    target_frame: str = ""
    is_pick: bool = False
    sighting_id: int = 0  # of the object to pick, if the words do not name it


class Worker:
    def __init__(self, transforms: Listener, picks: Picks) -> None:
        self.transforms, self._picks = transforms, picks
        # From a random id on, so that one from before a restart is not taken for a new object's.
        self.identities = Identities(FINDER_IDS, random.choice(FINDER_IDS[: 10**8 : 1000]))
        self._fixed = ""  # the frame that those know places in
        self._model: SharedModel | None = None
        self._conversations: Conversations | None = None
        self._last = LastScene()
        self._ahead: tuple[Frame, Scene] | None = None

    @property
    def engine(self) -> Engine | None:
        return model.engine if (model := self._model) else None

    def load(self, options: Options) -> None:
        self._model = shared_model(options)
        self._conversations = Conversations(self._model.engine, identities=self.identities)

    def unload(self) -> None:
        self._model = self._conversations = self._ahead = None
        self._last.forget()

    def _observe(self, frame: Frame, settings: FinderSettings) -> Scene:
        assert self.engine
        if self._ahead and self._ahead[0] is frame:  # a later frame may be half encoded by now
            return self._ahead[1]
        self.engine.max_megapixels = settings.max_megapixels
        return self.engine.observe(to_rgb(frame.image, settings.max_megapixels), last=self._last)

    def look_ahead(self, frame: Frame, settings: FinderSettings, progress: Progress) -> None:
        assert self._model
        with self._model.turn(progress, can_wait=True) as progress:
            scene = self._observe(frame, settings)
            up = self.transforms.up(frame.image.header.frame_id, frame.stamp)
            self._model.engine.look_ahead(upright(scene, up)[0], progress)
        self._ahead = frame, scene

    def holding_the_model(self, progress: Progress) -> AbstractContextManager[Progress]:
        """`answer` must be called within it."""
        assert self._model
        return self._model.turn(progress)

    def answer(
        self,
        query: Query,
        frame: Frame,
        settings: FinderSettings,
        progress: Progress,
        watched: Collection[str],
        turn: Turn | None = None,
    ) -> dict[str, Any]:
        """The messages to publish, by topic.

        The costly ones are made only if `watched`.
        """
        assert self.engine
        self.engine.thresholds = settings.thresholds
        self.engine.max_characters = settings.max_characters
        scene = self._observe(frame, settings)
        target = frame_name((turn.target_frame if turn else "") or settings.target_frame)
        until = (frame.arrived_steady or time.monotonic()) + settings.transform_wait
        around = Surroundings(frame, scene.image, settings, self.transforms, target, until)
        scene.depth = around.depth
        shown, back = upright(scene, around.up)
        if turn:  # a conversation gives its ids as it answers, and some are by place
            around.await_ground()
        self._look_at(shown, around, back.back)
        if turn and turn.sighting_id:
            answer = back.answer(self._ask_about(shown, query, progress, turn, around, back.back))
        else:
            answer = back.answer(self._ask(shown, query, settings, progress, turn))
        if objects := [*answer.instances, *answer.alternatives]:
            progress.enter("locate")
            around.locate(answer)
            self._look_at(shown, around, back.back)  # its pose may have come meanwhile
            self._name(objects, back.back)
            answer.warnings += around.warnings
        header, image_header = around.header, frame.image.header
        messages: dict[str, Any] = {}
        plan, gripper, is_pick = Plan(), Gripper.of(settings), bool(turn and turn.is_pick)
        if is_pick:
            plan = self._picks.plan(self.engine, scene, answer, around, gripper, progress)
            progress.check()  # a pick that was cancelled must not change the planning scene
            messages = self._picks.messages(plan, answer, around, settings.collision_objects)
            watched = {*watched, "points"}
        messages["answer"] = outputs.answer_message(answer, header)
        messages["reasons"] = outputs.reasons_message(answer)
        messages["sightings"] = outputs.sightings_message(answer, messages["answer"])
        if answer.outcome is Outcome.ERROR:
            return messages
        if answer.outcome is Outcome.ABSENT:
            messages["correction"] = outputs.correction_message(messages["answer"])
        is_empty = target and not objects  # even then, spatial messages are in the target frame
        spatial = Header(stamp=header.stamp, frame_id=target) if is_empty else header
        makers = {
            "overlay": lambda: outputs.image_message(
                draw_pick(scene, answer, plan, gripper), image_header
            ),
            "points": lambda: outputs.points_message(answer, spatial),
            "markers": lambda: outputs.markers_message(answer, spatial),
            "detections": lambda: outputs.detections_message(answer, spatial),
        }
        if objects:
            makers["frame"] = lambda: msg.Query(
                id=query.id, image=outputs.image_message(scene.image, header)
            )
        messages["mask"] = outputs.image_message(answer.mask, image_header)
        return messages | {topic: make() for topic, make in makers.items() if topic in watched}

    def _look_at(self, shown: Scene, around: Surroundings, roll: Roll) -> None:
        """Objects are known in the upright picture, and in odom if tf has it, which never jumps."""
        ground = around.ground
        fixed = Posed(ground.frame, roll.pose(ground.pose)) if ground and ground.is_fixed else None
        self._fixed = fixed.frame if fixed else self._fixed
        self.identities.look_at(shown.image)
        self.identities.stand_at(fixed, around.frame.stamp)

    def _name(self, objects: list[Instance], roll: Roll) -> None:
        turned = [roll.instance(replace(each, placed=None)) for each in objects]
        self.identities.name(turned)
        for each, named in zip(objects, turned, strict=True):
            each.id = named.id

    def _ask_about(
        self,
        scene: Scene,
        query: Query,
        progress: Progress,
        turn: Turn,
        around: Surroundings,
        roll: Roll,
    ) -> Answer:
        assert self.engine and self._conversations is not None
        known = self._picks.landmark(turn.sighting_id, self.identities.all(), self._fixed, around)
        known = known and known.moved(roll.back.pose(np.eye(4)))
        answer = ask_about(
            self.engine, scene, query, turn.sighting_id, self.identities, known, progress
        )
        if turn.conversation and answer.outcome is not Outcome.ERROR:
            self._conversations.named(turn.conversation).begin_with(scene, answer)
        return answer

    def _ask(
        self,
        scene: Scene,
        query: Query,
        settings: FinderSettings,
        progress: Progress,
        turn: Turn | None,
    ) -> Answer:
        assert self.engine and self._conversations is not None
        self._conversations.limit = settings.max_conversations
        self._conversations.lifetime = settings.conversation_lifetime
        self._conversations.expire()
        if turn is None:
            return self.engine.ask(scene, query, progress)
        if not turn.conversation:
            return Conversation(self.engine, self.identities).say(scene, query, progress)
        return self._conversations.say(turn.conversation, scene, query, progress)
