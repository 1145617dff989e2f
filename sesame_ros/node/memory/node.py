"""The node that remembers views. Where it shares the finder's model, it gives way to queries."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future as ThreadFuture
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from sesame_ros.action import Search
from sesame_ros.errors import ErrorCode, SesameError, as_sesame_error
from sesame_ros.memory.autosave import SAVE_EVERY, Autosave
from sesame_ros.msg import Sightings
from sesame_ros.node.common.diagnostics import Health
from sesame_ros.node.common.lifecycle import ManagedNode
from sesame_ros.node.common.shared_model import SharedModel, shared_model
from sesame_ros.node.memory.approaches import Approaches
from sesame_ros.node.memory.recorder import Recorder
from sesame_ros.node.memory.searches import Searches
from sesame_ros.node.memory.settings import MemorySettings
from sesame_ros.node.memory.shown import memory_markers, objects_message
from sesame_ros.runtime.progress import Progress
from sesame_ros.srv import Approach
from sesame_ros.vision.transforms import frame_name

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine
    from sesame_ros.memory.keyframes import Keyframe
    from sesame_ros.memory.views import Memory

_TICK = 0.05
_NICENESS = 19  # alone in its process, its model runs only on what the processor has to spare
_SILENT_CAMERA = 3.0  # seconds


class MemoryNode(ManagedNode[MemorySettings]):
    goals: Searches
    model: SharedModel  # these four exist while it is configured
    memory: Memory
    recorder: Recorder
    autosave: Autosave

    def __init__(
        self,
        ros_args: Sequence[str] = (),
        values: Sequence[Parameter] = (),
        niceness: int = _NICENESS,
    ) -> None:
        super().__init__("sesame_memory", MemorySettings, niceness, ros_args, values)
        self.goals = Searches(self, self._up_to_date, self._show, self._turn)
        self._approaches = Approaches(self)
        self._failures = 0  # to index; a search tries again, and reports it
        self._shown: object = None
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._markers = self.create_publisher(MarkerArray, "~/markers", latched)
        self._objects = self.create_publisher(Sightings, "~/objects", latched)
        self._saver = ThreadPoolExecutor(1, "saving")  # a long search must not hold it up
        self._saving: ThreadFuture[None] | None = None
        self._unsaved = ""  # why
        self.every(_TICK, self._tick)
        self.every(SAVE_EVERY, self._save_in_background)

    def load(self) -> None:
        from sesame_ros.memory.views import Memory

        settings, model = self.settings, shared_model(self.parameters.options)
        memory = Memory(model.engine, frame_name(settings.fixed_frame), settings.max_keyframes)
        autosave = Autosave(memory)
        if (file := self._file()) and file.exists():
            autosave.load(file)
        self.memory, self.recorder, self.autosave = memory, Recorder(self, memory), autosave
        self.model = model

    def unload(self) -> None:
        del self.model, self.memory, self.recorder, self.autosave
        self._shown = None

    def stop(self, cause: str) -> None:
        super().stop(cause)
        if self.parameters.model_is_loaded and (file := self._file()):
            self.recorder.flush()
            self._save(self.autosave, file)

    def _save_in_background(self) -> None:
        is_free = self._saving is None or self._saving.done()
        if is_free and self.parameters.model_is_loaded and (file := self._file()):
            self._saving = self._saver.submit(self._save, self.autosave, file)

    def _save(self, autosave: Autosave, file: Path) -> None:
        try:
            autosave.update(file)
            self._unsaved = ""
        except Exception as error:
            self._unsaved = f"the memory is not saved: {as_sesame_error(error)}"
            self.get_logger().error(self._unsaved)

    def advertise(self) -> None:
        self.goals.add_action(Search, "~/search")
        self.add_service(Approach, "~/approach", self._on_approach)
        for name in ("save", "load", "clear"):
            self.add_service(Trigger, f"~/{name}", partial(self._on_request, name))

    def listen(self) -> None:
        self.transforms.listen()
        self.camera.listen()
        self._failures = min(self._failures, 2)  # so a failing model is tried once a second
        self._show()

    def _show(self) -> None:
        memory, keyframes, landmarks = (
            self.memory,
            self.memory.keyframes,
            self.memory.landmarks.all(),
        )
        state = keyframes, len(memory.unindexed), landmarks, memory.room.corrections
        if state != self._shown:
            self._shown = state
            self._objects.publish(objects_message(memory.frame, landmarks))
            self._markers.publish(memory_markers(memory.frame, keyframes, landmarks))

    def on_frame(self) -> None:
        self.recorder.on_frame()

    @property
    def engine(self) -> Engine | None:
        return self.memory.engine if self.parameters.model_is_loaded else None

    def health(self) -> Health:
        values = {"views": len(self.memory.keyframes), "unindexed": len(self.memory.unindexed)}
        return Health(self._unsaved or self.camera.trouble(_SILENT_CAMERA), values=values)

    def _up_to_date(self) -> Memory:
        self.recorder.flush()
        return self.memory

    def _file(self) -> Path | None:
        name = self.settings.memory_file.strip()
        return Path(name).expanduser() if name else None

    async def _on_request(self, name: str, request: Any, response: Any) -> Any:
        try:
            if not self.parameters.model_is_loaded:
                raise SesameError("the node is not configured", ErrorCode.NOT_ACTIVE)
            if not (file := self._file()) and name != "clear":
                raise SesameError("set the parameter memory_file first")
            memory = self._up_to_date()
            await self.thread.result_of(partial(getattr(self.autosave, name), file))
            self.goals.last = self.goals.last if name == "save" else None
        except Exception as error:
            response.message = str(as_sesame_error(error))
            return response
        response.success, response.message = True, f"{len(memory.keyframes)} views"
        return response

    async def _on_approach(self, request: Any, response: Any) -> Any:
        def poses(memory: Memory) -> list[Any]:
            wanted = request.sighting_id, request.reach
            return self._approaches.poses(memory.room, *wanted, self.goals.last)

        try:
            if not self.is_active:
                raise SesameError("the node is not active", ErrorCode.NOT_ACTIVE)
            response.poses = await self.thread.result_of(partial(poses, self._up_to_date()))
        except Exception as error:
            response.error_msg = str(as_sesame_error(error))
        return response

    def _tick(self) -> None:
        if not self.is_active:
            return
        self.recorder.advance()
        is_idle = not (self.thread.is_busy or self.goals.open or self._failures > 2)
        if is_idle and (due := self.memory.unindexed):
            self.thread.run(partial(self._index, due[-1]), self._on_indexed)

    def _turn(self, progress: Progress) -> AbstractContextManager[Progress]:
        return self.model.turn(progress, can_wait=True)

    def _index(self, keyframe: Keyframe) -> None:
        """On the model's thread. Only encoders run, so a query may go ahead at any check."""
        with self._turn(Progress()) as turn:
            self.memory.index(keyframe, Progress(check=partial(turn.enter, "index")))

    def _on_indexed(self, work: ThreadFuture[None]) -> None:
        if error := work.exception():
            self.get_logger().error(f"Cannot index a view: {error}", throttle_duration_sec=10)
        self._failures = self._failures + 1 if error else 0
