"""A blocking client for planners."""

from __future__ import annotations

import time
import uuid
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import rclpy
from rclpy.action import ActionClient
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image

from sesame_ros.action import Converse, Find, Pick, Search
from sesame_ros.messages.camera import to_rgb
from sesame_ros.msg import Answer, Query, Reasons, Sightings
from sesame_ros.node.common.outputs import depth_message, duration, image_message
from sesame_ros.srv import Approach

_GRACE_SECONDS = 2.0
_REPAIR_SECONDS = 8.0  # DDS resends a lost part of a message only at a heartbeat, every 3 s
_DELIVERY_SECONDS = 0.2  # for the other end to discover this one, or for a large message to land


class SesameClient:
    """It has a context and a node of its own, so it may be called from inside a ROS callback.

    One thread at a time may use it. `name` is the sesame node's, such as "/left/sesame".
    With `overlays` it subscribes to the node's overlay, for the method `overlay`.
    """

    def __init__(self, name: str = "/sesame", overlays: bool = False) -> None:
        self._name, self._context = name, Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.conversation = uuid.uuid4().hex  # set another name to start afresh
        self.sightings = Sightings()  # of the last answer from `converse`, `pick` or `search`
        self.node = rclpy.create_node(
            f"sesame_client_{self.conversation[:8]}", context=self._context
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._overlays: deque[Image] = deque(maxlen=4)
        self._reasons: deque[Reasons] = deque(maxlen=16)
        for server in (name, f"{name}_memory"):
            self.node.create_subscription(
                Reasons, f"{server}/reasons", lambda why: self._reasons.append(why), 16
            )
        self._has_overlays = overlays
        if overlays:
            self.node.create_subscription(
                Image, f"{name}/overlay", lambda drawn: self._overlays.append(drawn), 2
            )
        # After the subscriptions: discovery keeps that order, so a node that can answer a goal
        # knows of them too, and draws even the first overlay.
        self._find = ActionClient(self.node, Find, f"{name}/find")
        self._converse = ActionClient(self.node, Converse, f"{name}/converse")
        self._pick = ActionClient(self.node, Pick, f"{name}/pick")
        self._search = ActionClient(self.node, Search, f"{name}_memory/search")
        self._approach = self.node.create_client(Approach, f"{name}_memory/approach")

    def wait_until_ready(self, timeout: float = 120.0) -> bool:
        """Whether the node has loaded its model, within `timeout` seconds."""
        return bool(self._find.wait_for_server(timeout))

    def find(
        self,
        text: str,
        *,
        timeout: float = 30.0,
        not_before: Any = None,
        image: np.ndarray | None = None,
        raw: bool = False,
        on_stage: Callable[[str], None] = lambda stage: None,
        depth: np.ndarray | None = None,
        camera: Any = None,
    ) -> Answer:
        """Always returns an Answer message, also when the node is not there or dies.

        `timeout` is in seconds. `not_before` is a Time message: only a frame taken since then is
        used. `image` is (height, width, 3) uint8 RGB, to use in place of the camera. In the answer,
        each mask is cropped to its `roi`, in pixels from the top left; `messages.answers.full_mask`
        puts it back. Poses are in metres, in the optical frame: x right, y down, z forward.

        For 3D with `image`, give `depth`, (height, width) uint16 millimetres or float metres, and
        `camera`: a CameraInfo, whose header the image takes, or the (3, 3) matrix K in pixels.
        """
        goal = Find.Goal(query=_query(text, not_before, image, depth, camera, raw))
        return self._pursue(self._find, goal, Find.Result(), timeout, on_stage).answer

    def converse(
        self,
        text: str,
        *,
        timeout: float = 30.0,
        not_before: Any = None,
        image: np.ndarray | None = None,
        depth: np.ndarray | None = None,
        camera: Any = None,
        target_frame: str = "",
        on_stage: Callable[[str], None] = lambda stage: None,
    ) -> Answer:
        """As `find`, but "yes" or "the left one" answers the node's last reply to this client.

        Afterwards `sightings` holds the answer's objects, with ids that last between turns.
        """
        goal = Converse.Goal(
            query=_query(text, not_before, image, depth, camera),
            conversation=self.conversation,
            target_frame=target_frame,
        )
        result = self._pursue(self._converse, goal, Converse.Result(), timeout, on_stage)
        self.sightings = result.sightings
        return result.answer

    def pick(
        self,
        text: str = "",
        *,
        sighting_id: int = 0,
        timeout: float = 30.0,
        not_before: Any = None,
        image: np.ndarray | None = None,
        depth: np.ndarray | None = None,
        camera: Any = None,
        target_frame: str = "",
        on_stage: Callable[[str], None] = lambda stage: None,
    ) -> Pick.Result:
        """As `converse`, but the result holds grasps, places and obstacles beside its `answer`.

        With `sighting_id`, that is the object, and `text` need only say where it goes.
        """
        goal = Pick.Goal(
            query=_query(text, not_before, image, depth, camera),
            conversation=self.conversation,
            sighting_id=int(sighting_id),
            target_frame=target_frame,
        )
        result = self._pursue(self._pick, goal, Pick.Result(), timeout, on_stage)
        self.sightings = result.sightings
        return result

    def approach(
        self, sighting_id: int = 0, *, reach: float = 0.0, timeout: float = 30.0
    ) -> Approach.Response:
        """Base `poses` from which to reach an object that `search` gave, or else `error_msg`.

        With no id, they are where to look next.
        """
        deadline, name = time.monotonic() + timeout, f"{self._name}_memory"
        if not self._approach.service_is_ready():
            if not self._approach.wait_for_service(timeout):
                return Approach.Response(error_msg=f"{name} is not running")
            time.sleep(_DELIVERY_SECONDS)
        request = Approach.Request(sighting_id=int(sighting_id), reach=float(reach))
        late = Approach.Response(error_msg=f"{name} did not answer within {timeout:g} s")
        return self._wait(self._approach.call_async(request), deadline) or late

    def search(
        self,
        text: str,
        *,
        timeout: float = 60.0,
        target_frame: str = "",
        on_stage: Callable[[str], None] = lambda stage: None,
    ) -> Answer:
        """Ask the memory node, which has this node's name and "_memory", about all that it saw.

        Afterwards `sightings` holds where each object is, and where it was last seen from.
        """
        goal = Search.Goal(query=_query(text), target_frame=target_frame)
        result = self._pursue(self._search, goal, Search.Result(), timeout, on_stage)
        self.sightings = result.sightings
        return result.answer

    def overlay(self, answer: Answer) -> np.ndarray | None:
        """The last answer drawn on its frame, (height, width, 3) uint8 RGB, if that has arrived."""
        if answer.outcome == Answer.ERROR or not self._has_overlays:
            return None
        start = time.monotonic()
        drawn: list[Image] = []
        while time.monotonic() < start + (_DELIVERY_SECONDS if drawn else _REPAIR_SECONDS):
            self._executor.spin_once(0.02)
            drawn = [each for each in self._overlays if each.header == answer.header]
        return to_rgb(drawn[-1]) if drawn else None

    def reasons(self, answer: Answer) -> Reasons:
        """The phrases that were checked for the last answer. Empty if they did not arrive."""
        deadline = time.monotonic() + _REPAIR_SECONDS
        while answer.outcome != Answer.ERROR and time.monotonic() < deadline:
            for each in self._reasons:
                if each.id == answer.id:
                    return each
            self._executor.spin_once(0.02)
        return Reasons(id=answer.id)

    def _pursue(
        self, action: Any, goal: Any, blank: Any, timeout: float, on_stage: Callable[[str], None]
    ) -> Any:
        """The goal's result, or `blank` with the reason that there is none."""
        deadline, text = time.monotonic() + timeout + _GRACE_SECONDS, goal.query.text
        name = self._name + "_memory" * (action is self._search)
        if not action.server_is_ready():
            if not action.wait_for_server(timeout):
                blank.answer = _failure(text, Answer.NOT_ACTIVE, f"{name} is not running")
                return blank
            time.sleep(_DELIVERY_SECONDS)
        self._overlays.clear()
        goal.query.timeout = duration(max(deadline - _GRACE_SECONDS - time.monotonic(), 0.001))
        sent = action.send_goal_async(goal, lambda news: on_stage(news.feedback.stage))
        if accepted := self._wait(sent, deadline):
            try:
                if finished := self._wait(accepted.get_result_async(), deadline):
                    return finished.result
            except KeyboardInterrupt:
                self._wait(accepted.cancel_goal_async(), time.monotonic() + _GRACE_SECONDS)
                raise
        cause = f"{name} did not answer within {timeout:g} s"
        blank.answer = _failure(text, Answer.TIMEOUT, cause)
        return blank

    def _wait(self, future: Any, deadline: float) -> Any:
        while not future.done() and time.monotonic() < deadline:
            self._executor.spin_once(0.1)
        return future.result()

    def close(self) -> None:
        self._find.destroy()
        self._converse.destroy()
        self._pick.destroy()
        self._search.destroy()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def __enter__(self) -> SesameClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _query(
    text: str,
    not_before: Any = None,
    image: np.ndarray | None = None,
    depth: np.ndarray | None = None,
    camera: Any = None,
    raw: bool = False,
) -> Query:
    query = Query(text=text, raw=raw)
    if not_before is not None:
        query.not_before = not_before
    if (depth is None) != (camera is None) or (depth is not None and image is None):
        raise ValueError("depth needs camera and image, and camera needs depth")
    if isinstance(camera, CameraInfo):
        query.camera_info = camera
    elif camera is not None:
        query.camera_info = CameraInfo(k=np.array(camera, float).reshape(9))
    if image is not None:
        query.image = image_message(image, query.camera_info.header)
    if depth is not None:
        query.depth = depth_message(depth, query.camera_info.header)
    return query


def _failure(text: str, code: int, cause: str) -> Answer:
    return Answer(outcome=Answer.ERROR, query=text, error_code=code, error_msg=cause)
