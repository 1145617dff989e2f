"""The finder. A query goes through common/goals.py, dispatcher.py, worker.py, common/outputs.py."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from std_msgs.msg import String

from sesame_ros import action, msg, srv
from sesame_ros.node.common.diagnostics import Health
from sesame_ros.node.common.lifecycle import BACKLOG, ManagedNode
from sesame_ros.node.common.shared_model import NICENESS
from sesame_ros.node.finder.dispatcher import Command, Dispatcher
from sesame_ros.node.finder.picks import Picks
from sesame_ros.node.finder.settings import FinderSettings
from sesame_ros.node.finder.worker import Worker

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine


class FinderNode(ManagedNode[FinderSettings]):
    goals: Dispatcher

    def __init__(self, ros_args: Sequence[str] = ()) -> None:
        super().__init__("sesame", FinderSettings, NICENESS, ros_args)
        self.worker = Worker(self.transforms, Picks(self))
        self.goals = Dispatcher(self, self.worker)

    def load(self) -> None:
        self.worker.load(self.parameters.options)

    def unload(self) -> None:
        self.worker.unload()

    def advertise(self) -> None:
        def on_command(command: String) -> None:
            self.goals.submit(Command(msg.Query(text=command.data)))

        def on_query(query: msg.Query) -> None:
            self.goals.submit(srv.Ask.Request(query=query))

        self.create_subscription(String, "~/command", on_command, BACKLOG)
        self.create_subscription(msg.Query, "~/query", on_query, BACKLOG)
        self.goals.add_service(srv.Ask, "~/ask")
        self.goals.add_service(srv.Converse, "~/converse")
        self.goals.add_action(action.Find, "~/find")
        self.goals.add_action(action.Converse, "~/converse")
        self.goals.add_action(action.Pick, "~/pick")

    def listen(self) -> None:
        self.goals.watch_inputs()

    def on_frame(self) -> None:
        self.goals.advance()

    @property
    def engine(self) -> Engine | None:
        return self.worker.engine

    def health(self) -> Health:
        trouble = self.camera.trouble(self.settings.max_frame_age, self.settings.max_stamp_lag)
        return Health(
            trouble, "resting until the next query" if self.camera.is_resting else "ready"
        )
