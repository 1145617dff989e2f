"""The soak test's memory node, which is stopped and started again on one memory_file."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable
from subprocess import Popen
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from visualization_msgs.msg import MarkerArray

from rig import Peer

MAY_LOSE = {signal.SIGINT: 0.0, signal.SIGKILL: 60.0}  # seconds of what it saw


class RestartedMemory:
    """`epoch` is shared with the clients. It is odd while the node is away."""

    def __init__(self, peer: Peer, start: Callable[[], Popen[bytes]], epoch: Any) -> None:
        self._peer, self._start, self._epoch = peer, start, epoch
        self.process, self.restarts = start(), list[dict[str, Any]]()
        self._held: list[tuple[float, int, set[int]]] = []  # when, views, and the objects' ids
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        peer.node.create_subscription(MarkerArray, "sesame_memory/markers", self._keep, latched)

    def _keep(self, shown: MarkerArray) -> None:
        ends = sum(len(it.points) for it in shown.markers if it.ns in ("views", "unindexed"))
        ids = {it.id // 2 for it in shown.markers if it.ns in ("objects", "gone")}
        self._held.append((time.monotonic(), ends // 2, ids))

    def wait(self) -> None:
        self._peer.until(lambda: self._held or self.process.poll() is not None, 600)
        if not self._held:
            raise RuntimeError(f"the memory node exited with {self.process.returncode}")

    def restart(self, number: signal.Signals) -> None:
        """Compare what it held with the first thing that it shows afterwards."""
        self._epoch.value += 1
        owed = [each for each in self._held if each[0] <= time.monotonic() - MAY_LOSE[number]]
        self.process.send_signal(number)
        self._peer.until(lambda: self.process.poll() is not None)
        self._peer.pause(1)  # for the last that it published
        _, views, ids = (owed or self._held[:1])[-1]  # the first is what it had loaded
        status, self._held, self.process = self.process.returncode, [], self._start()
        self.wait()
        _, views_after, ids_after = self._held[0]
        self.restarts.append(
            {
                "signal": number.name,
                "exit_code": status if number != signal.SIGKILL else 0,
                "views": views,
                "objects": len(ids),
                "views_lost": max(views - views_after, 0),
                "objects_lost": len(ids - ids_after),
            }
        )
        self._peer.pause(3)  # for the clients to discover it
        self._epoch.value += 1
