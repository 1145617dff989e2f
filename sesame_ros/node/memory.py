"""The node that remembers views. It is a process of its own, so no live query queues for it."""

from __future__ import annotations

from concurrent.futures import Future as ThreadFuture
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from sesame_ros.errors import SesameError, as_sesame_error
from sesame_ros.memory.keyframes import MAX_KEYFRAMES
from sesame_ros.memory.selection import STEP_DEGREES, STEP_METRES
from sesame_ros.node.memory_markers import memory_markers
from sesame_ros.node.memory_recorder import Recorder
from sesame_ros.node.memory_searches import Searches
from sesame_ros.node.parameters import CommonSettings, Parameters, parameter
from sesame_ros.node.transforms import Listener
from sesame_ros.runtime.priority import lower_priority
from sesame_ros.vision.transforms import frame_name

if TYPE_CHECKING:
    from sesame_ros.memory.views import Memory

_TICK = 0.05
_NICENESS = 19  # the model runs only on what the processor has to spare


@dataclass(frozen=True)
class MemorySettings(CommonSettings):
    fixed_frame: str = parameter(
        "map", "views are kept in it; it must stand still, with z up", fixed=True
    )
    max_keyframes: int = parameter(
        MAX_KEYFRAMES, "views that are kept, at up to 1 MB each", 1, 20000, fixed=True
    )
    step_metres: float = parameter(
        STEP_METRES, "of travel between keyframes", 0.01, 100.0, fixed=True
    )
    step_degrees: float = parameter(
        STEP_DEGREES, "of turning between keyframes", 1.0, 180.0, fixed=True
    )
    memory_file: str = parameter("", "for ~/save and ~/load; loaded at the start if it exists")


class MemoryNode(Node):
    def __init__(self) -> None:
        super().__init__("sesame_memory")
        self.parameters, self.loading = Parameters(self, MemorySettings), False
        self._thread = ThreadPoolExecutor(1, "inference", partial(lower_priority, _NICENESS))
        self._indexing: ThreadFuture[None] | None = None
        self._failures = 0  # to index; a search tries again, and reports it
        self._chores: list[tuple[ThreadFuture[Any], Future]] = []
        self._shown: object = None

    def start(self) -> bool:
        """The action and the services appear only once the model is ready."""
        self.loading = True
        try:
            self._memory = self._thread.submit(self._open).result()
        except Exception as error:
            self.get_logger().error(str(as_sesame_error(error)))
            return False
        finally:
            self.loading = False
        self.parameters.model_is_loaded = True
        transforms = Listener(self)
        transforms.listen()
        self._recorder = Recorder(self, self.parameters, transforms, self._memory)
        self._searches = Searches(
            self, self.parameters, transforms, self._memory, self._thread, self._recorder.flush
        )
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._markers = self.create_publisher(MarkerArray, "~/markers", latched)
        group, steady = ReentrantCallbackGroup(), Clock(clock_type=ClockType.STEADY_TIME)
        for name in ("save", "load", "clear"):
            self.create_service(
                Trigger, f"~/{name}", partial(self._on_request, name), callback_group=group
            )
        self.create_timer(_TICK, self._tick, clock=steady)
        self.create_timer(1.0, self._each_second, clock=steady)
        self._each_second()
        self.get_logger().info(f"Ready, with {len(self._memory.keyframes)} views")
        return True

    def stop(self, cause: str) -> None:
        if hasattr(self, "_searches"):
            self._searches.stop(cause)

    def _open(self) -> Memory:
        from sesame_ros.engines.loading import load_engine
        from sesame_ros.memory.views import Memory

        settings, engine = self.parameters.settings, load_engine(self.parameters.options)
        engine.warm_up()
        memory = Memory(engine, frame_name(settings.fixed_frame), settings.max_keyframes)
        if settings.memory_file.strip() and self._file().exists():
            memory.load(self._file())
        return memory

    def _file(self) -> Path:
        if not (name := self.parameters.settings.memory_file.strip()):
            raise SesameError("set the parameter memory_file first")
        return Path(name).expanduser()

    async def _on_request(self, name: str, request: Any, response: Any) -> Any:
        self._recorder.flush()
        try:
            chore, done = getattr(self._memory, name), Future(executor=self.executor)
            work = self._thread.submit(chore, *([] if name == "clear" else [self._file()]))
            self._chores.append((work, done))
            await done
            work.result()
        except Exception as error:
            response.message = str(as_sesame_error(error))
            return response
        if name != "save":
            self._recorder.forget()
        response.success, response.message = True, f"{len(self._memory.keyframes)} views"
        return response

    def _tick(self) -> None:
        self._recorder.advance()
        self._searches.advance()
        for work, done in self._chores[:]:
            if work.done():
                self._chores.remove((work, done))
                done.set_result(True)
        if self._indexing and self._indexing.done():
            if error := self._indexing.exception():
                self.get_logger().error(f"Cannot index a view: {error}", throttle_duration_sec=10)
            self._indexing, self._failures = None, self._failures + 1 if error else 0
        is_idle = not (self._indexing or self._searches.open or self._chores or self._failures > 2)
        if is_idle and (due := self._memory.unindexed):
            self._indexing = self._thread.submit(self._memory.index, due[-1])

    def _each_second(self) -> None:
        self._recorder.listen()
        self._failures = min(self._failures, 2)  # so a failing model is tried once a second
        memory = self._memory
        state = memory.keyframes, len(memory.unindexed), memory.landmarks.all()
        if state != self._shown:
            self._shown = state
            self._markers.publish(memory_markers(memory.frame, state[0], state[2]))
