"""The node that tracks. It is a process of its own, so queries and masks never wait for each other.

It holds no language model: the finder finds each object. With no goal, it hears no camera.
"""

from __future__ import annotations

from sesame_ros.action import Track
from sesame_ros.node.common.diagnostics import Health
from sesame_ros.node.common.lifecycle import ManagedNode
from sesame_ros.node.tracker.settings import TrackerSettings
from sesame_ros.node.tracker.tracks import Tracks
from sesame_ros.node.tracker.worker import TrackWorker


class TrackerNode(ManagedNode[TrackerSettings]):
    goals: Tracks

    def __init__(self) -> None:
        super().__init__("sesame_tracker", TrackerSettings)
        self.worker = TrackWorker(self.transforms)
        self.goals = Tracks(self, self.worker)

    def load(self) -> None:
        self.worker.load(self.settings)

    def unload(self) -> None:
        self.worker.unload()

    def advertise(self) -> None:
        self.goals.add_action(Track, "~/track")

    def listen(self) -> None:
        if self.goals.open:
            self.camera.listen()
            self.transforms.listen()

    def on_frame(self) -> None:
        self.goals.advance()

    def health(self) -> Health:
        trouble = self.camera.trouble(self.settings.max_frame_age) if self.goals.open else ""
        return Health(trouble, values={"model": self.settings.tracker})
