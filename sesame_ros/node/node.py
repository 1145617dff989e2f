"""The lifecycle node. A query goes through endpoints.py, dispatcher.py, worker.py, outputs.py."""

from __future__ import annotations

from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import TransitionCallbackReturn
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from sesame_ros.errors import as_sesame_error
from sesame_ros.msg import Answer, Correction, Query, Sightings
from sesame_ros.node.diagnostics import Diagnostics
from sesame_ros.node.dispatcher import Dispatcher
from sesame_ros.node.endpoints import BACKLOG, Endpoints
from sesame_ros.node.lifecycle import RefusingLifecycleNode
from sesame_ros.node.outputs import vision_msgs
from sesame_ros.node.parameters import Parameters, Settings
from sesame_ros.node.transforms import Listener
from sesame_ros.node.worker import Worker

# Each topic's type, and how many messages it keeps for a slow subscriber.
_OUTPUTS: dict[str, tuple[Any, int]] = {
    "answer": (Answer, BACKLOG),
    "sightings": (Sightings, BACKLOG),
    "say": (String, 16),
    "correction": (Correction, 16),
    "mask": (Image, 4),
    "overlay": (Image, 2),
    "frame": (Query, 4),
    "points": (PointCloud2, 4),
    "markers": (MarkerArray, 4),
    **({"detections": (vision_msgs.Detection3DArray, 16)} if vision_msgs else {}),
}


class SesameNode(RefusingLifecycleNode):
    def __init__(self) -> None:
        super().__init__("sesame")
        self.parameters, self.worker = Parameters(self, Settings), Worker(Listener(self))
        self.loading = False
        self._diagnostics = Diagnostics(self)
        # Not lifecycle publishers: a query to an inactive node is answered too.
        publishers = {
            topic: self.create_publisher(kind, f"~/{topic}", depth)
            for topic, (kind, depth) in _OUTPUTS.items()
        }
        self.dispatcher = Dispatcher(
            self, self.parameters, self.worker, publishers, self._diagnostics.record
        )
        self.create_timer(1.0, self._each_second, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def start(self) -> bool:
        """With autostart, the service and the action appear only once the model is ready."""
        if self.parameters.settings.autostart:
            if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                return False
            self.trigger_activate()
        self._endpoints = Endpoints(self, self.dispatcher)
        return True

    def stop(self, cause: str) -> None:
        self.dispatcher.stop(cause)

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        self.loading = True
        try:
            self.worker.thread.submit(self.worker.load, self.parameters.options).result()
        except Exception as error:
            self.get_logger().error(str(as_sesame_error(error)))
            return TransitionCallbackReturn.FAILURE
        finally:
            self.loading = False
        self.parameters.model_is_loaded = True
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        self.dispatcher.active = True
        self._listen()
        self.get_logger().info("Ready")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        self.dispatcher.stop("the node was deactivated")
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self.dispatcher.stop("the node was shut down")
        if self.worker.engine:  # not waited for: the answers above must go out now
            self.worker.thread.submit(self.worker.unload)
        self.parameters.model_is_loaded = False
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _listen(self) -> None:
        self.dispatcher.watch_camera()
        if self.parameters.settings.target_frame or self.dispatcher.camera.has_depth:
            self.worker.transforms.listen()

    def _each_second(self) -> None:
        if self.dispatcher.active:
            self._listen()
        self._diagnostics.publish(self.dispatcher, self.worker, self.parameters.settings)
