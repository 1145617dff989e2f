"""The node that tracks. It is a process of its own, so queries and masks never wait for each other.

It holds no language model: the sesame node finds each object. With no goal, it hears no camera.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from concurrent.futures import Future as ThreadFuture
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import Image

from sesame_ros.errors import ErrorCode, SesameError, as_sesame_error
from sesame_ros.msg import TrackUpdate
from sesame_ros.node.camera import Camera, Frame
from sesame_ros.node.handover import Handover
from sesame_ros.node.parameters import Parameters, TrackerSettings
from sesame_ros.node.track_goals import Goals
from sesame_ros.node.track_worker import TrackWorker
from sesame_ros.node.transforms import Listener

_TICK = 0.1


class TrackerNode(Node):
    def __init__(self) -> None:
        super().__init__("sesame_tracker")
        self.parameters, self.loading = Parameters(self, TrackerSettings, has_model=False), False
        self._transforms, self._handover = Listener(self), Handover(self)
        self._worker, self._camera = TrackWorker(self._transforms), Camera(self, self._take_frame)
        self._taken: Frame | None = None
        self._unreadable: tuple[float, SesameError] | None = None  # since when, and why
        self._is_busy = False
        self._updates = self.create_publisher(TrackUpdate, "~/updates", 16)
        self._images = {
            topic: self.create_publisher(Image, f"~/{topic}", 2) for topic in ("mask", "overlay")
        }
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = self.create_timer(_TICK, self._tick, clock=steady)
        self._timer.cancel()

    def start(self) -> bool:
        """The action appears only once the model is ready."""
        self.loading = True
        try:
            self._worker.thread.submit(self._worker.load, self.parameters.settings).result()
        except Exception as error:
            self.get_logger().error(str(as_sesame_error(error)))
            return False
        finally:
            self.loading = False
        self._goals = Goals(self, self.parameters, self._worker, self._run, self._on_goals)
        self.get_logger().info("Ready")
        return True

    def stop(self, cause: str) -> None:
        for job in self._goals.open if hasattr(self, "_goals") else []:
            self._goals.fail(job, SesameError(cause, ErrorCode.NOT_ACTIVE))

    def _run(self, task: Callable[[], Any], done: Callable[[ThreadFuture[Any]], None]) -> None:
        self._worker.thread.submit(task).add_done_callback(
            lambda work: self._handover.post(partial(done, work))
        )

    def _on_goals(self) -> None:
        jobs = self._goals.open
        self._worker.thread.submit(self._worker.tracker.hold, any(not job.id for job in jobs))
        if not jobs:
            self._timer.cancel()
            self._camera.close()
            self._transforms.close()
            self._taken = self._unreadable = None
            return
        self._camera.listen()
        if any(job.target for job in jobs):
            self._transforms.listen()
        self._timer.reset()

    def _tick(self) -> None:
        self._camera.listen()
        self._goals.advance()
        limit, newest = self.parameters.settings.max_frame_age or math.inf, self._camera.newest
        for job in [job for job in self._goals.open if job.id]:
            age = self._camera.age(newest) if newest else time.monotonic() - job.arrived
            if age > limit:
                code = ErrorCode.STALE_IMAGE if newest else ErrorCode.NO_IMAGE
                cause = f"no frame has arrived for {age:.1f} s (max_frame_age)"
                self._goals.fail(job, SesameError(cause, code))
            elif self._unreadable and time.monotonic() > self._unreadable[0] + limit:
                self._goals.fail(job, self._unreadable[1])

    def _take_frame(self) -> None:
        """Only the newest: one that arrives while the thread is busy may never be read."""
        if self._is_busy or (frame := self._camera.newest) in (None, self._taken):
            return
        self._is_busy, self._taken = True, frame
        wanted = {job.key: (job.id, job.target) for job in self._goals.open if job.id}
        watched = [topic for topic, each in self._images.items() if each.get_subscription_count()]
        step = partial(self._worker.step, frame, wanted, self.parameters.settings, watched)
        self._run(step, self._publish)

    def _publish(self, work: ThreadFuture[Any]) -> None:
        self._is_busy = False
        if isinstance(error := work.exception(), Exception):
            failure = as_sesame_error(error)
            self.get_logger().error(str(failure), throttle_duration_sec=10)
            if failure.code is ErrorCode.BAD_IMAGE:  # one bad frame is passed over
                self._unreadable = self._unreadable or (time.monotonic(), failure)
            else:
                for job in [job for job in self._goals.open if job.id]:
                    self._goals.fail(job, failure)
        else:
            self._unreadable = None
            updates, images = work.result()
            for job in self._goals.open:
                if update := updates.get(job.key):
                    self._goals.report(job, update)
                    self._updates.publish(update)
            for topic, image in images.items():
                self._images[topic].publish(image)
        self._take_frame()
