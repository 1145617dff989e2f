"""The base of every node: its lifecycle, parameters, camera, tf, model thread and diagnostics."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile

from sesame_ros.errors import as_sesame_error
from sesame_ros.node.common.camera import Camera
from sesame_ros.node.common.diagnostics import Diagnostics, Health
from sesame_ros.node.common.model_thread import ModelThread
from sesame_ros.node.common.parameters import Kind, Parameters
from sesame_ros.node.common.transforms import Listener

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine

# Requests that DDS holds for each endpoint until the executor takes them. Far above max_waiting,
# so that a burst is answered BUSY rather than dropped. It is Fast DDS's own limit by default.
BACKLOG = 400


class ManagedNode(LifecycleNode, Generic[Kind]):
    """A subclass sets `goals` to its GoalServer, and fills in the methods up to `health`."""

    goals: Any

    def __init__(
        self,
        name: str,
        settings: type[Kind],
        niceness: int = 0,
        ros_args: Sequence[str] = (),
        values: Sequence[Parameter] = (),
    ) -> None:
        """`ros_args` are its own, and beat the command line's. `values` beat any parameter file."""
        super().__init__(name, cli_args=["--ros-args", *ros_args], parameter_overrides=[*values])
        self.parameters = Parameters(self, settings)
        self.is_loading = self.is_active = False
        self.thread = ModelThread(self, niceness, lambda: self.goals.advance())
        self.camera, self.transforms = Camera(self, self.on_frame), Listener(self)
        self.diagnostics = Diagnostics(self)
        self.waiting_together = ReentrantCallbackGroup()  # of the callbacks that await
        self.every(1.0, self._each_second)

    def load(self) -> None:
        """Load the model. On the model's thread."""

    def unload(self) -> None:
        """Free it. On the model's thread."""

    def advertise(self) -> None:
        """Create the actions and services. Called once."""

    def listen(self) -> None:
        """Follow the inputs. Called on activation, and each second while active."""

    def on_frame(self) -> None:
        """`camera.newest` is new."""

    @property
    def engine(self) -> Engine | None:
        return None

    def health(self) -> Health:
        """While active. It is shown unless the model has failed or the queue is full."""
        return Health()

    @property
    def settings(self) -> Kind:
        return self.parameters.settings

    def every(self, seconds: float, call: Callable[[], None]) -> Any:
        """A timer on the steady clock, so that it runs while simulated time is paused."""
        return self.create_timer(seconds, call, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def add_service(self, kind: Any, name: str, respond: Callable[[Any, Any], Any]) -> None:
        """`respond` may be a coroutine."""
        backlog, group = QoSProfile(depth=BACKLOG), self.waiting_together
        self.create_service(kind, name, respond, qos_profile=backlog, callback_group=group)

    def start(self) -> bool:
        """With autostart, the services and actions appear only once the model is ready."""
        if self.settings.autostart:
            if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                return False
            self.trigger_activate()
        self.advertise()
        return True

    def stop(self, cause: str) -> None:
        """On deactivation, cleanup and exit, in any state. The process waits for it to return."""
        self.is_active = False
        self.goals.stop(cause)
        self.camera.close()

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        self.is_loading = True
        try:
            self.thread.submit(self.load).result()
        except Exception as error:
            self.get_logger().error(str(as_sesame_error(error)))
            return TransitionCallbackReturn.FAILURE
        finally:
            self.is_loading = False
        self.parameters.model_is_loaded = True
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        self.is_active = True
        self.listen()
        self.get_logger().info("Ready")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        self.stop("the node was deactivated")
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self.stop("the node was shut down")
        if self.parameters.model_is_loaded:  # not waited for: the answers above must go out now
            self.thread.submit(self._free)
        self.parameters.model_is_loaded = False
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _free(self) -> None:
        from sesame_ros.runtime.device import release_memory

        self.unload()
        release_memory()

    def _each_second(self) -> None:
        health = Health("not active")
        if self.is_active:
            self.goals.drop_abandoned()
            self.listen()
            health = self.health()
            if self.goals.why_busy():
                health = replace(health, trouble="the queue is full")
        values = {"camera_rate_hz": f"{self.camera.rate:.1f}", **self.goals.describe()}
        self.diagnostics.publish(health, self.engine, values)

    def _LifecycleNodeMixin__on_change_state(self, request: Any, response: Any) -> Any:
        """Answer `success: false` to a transition that the state does not allow, as rclcpp does.

        rclpy (as of Jazzy's 7.1.6) raises out of the executor instead, and has no public hook.
        """
        try:
            return super()._LifecycleNodeMixin__on_change_state(request, response)
        except RuntimeError as error:
            self.get_logger().warning(f"Refused a lifecycle transition: {error}")
            response.success = False
            return response
