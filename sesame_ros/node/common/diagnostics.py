"""A node's health on /diagnostics, and a log line for each answer."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from sesame_ros import msg
from sesame_ros.answer import Outcome
from sesame_ros.errors import ErrorCode
from sesame_ros.messages.camera import nanoseconds

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine

_MODEL_FAULTS = (ErrorCode.MODEL_ERROR, ErrorCode.OUT_OF_MEMORY)


@dataclass(frozen=True)
class Health:
    trouble: str = ""  # a warning
    state: str = "ready"  # shown while there is none
    values: dict[str, Any] = field(default_factory=dict)


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._latencies: deque[float] = deque(maxlen=100)
        self._answers = self._errors = 0
        self._model_fault = ""

    def record(self, answer: msg.Answer) -> None:
        latency, log = nanoseconds(answer.latency) / 1e9, self._node.get_logger()
        self._answers += 1
        # With repr, so that a query cannot forge a log line.
        if answer.outcome == Outcome.ERROR:
            self._errors += 1
            if answer.error_code in _MODEL_FAULTS:
                self._model_fault = answer.error_msg
            code = ErrorCode(answer.error_code).name
            log.warning(f"{answer.query[:80]!r}: {code}: {answer.error_msg[:300]!r}")
        else:
            self._model_fault = ""
            self._latencies.append(latency)
            log.info(f"{answer.query[:80]!r}: {Outcome(answer.outcome).name} in {latency:.2f} s")

    def publish(self, health: Health, engine: Engine | None, more: dict[str, Any]) -> None:
        level = DiagnosticStatus.WARN if health.trouble else DiagnosticStatus.OK
        summary = health.trouble or health.state
        if self._model_fault:
            level, summary = DiagnosticStatus.ERROR, f"the model last failed: {self._model_fault}"
        p50, p95 = np.percentile(self._latencies or [np.nan], [50, 95])
        values = {
            "model": engine.name if engine else "",
            **more,
            **health.values,
            "answers": self._answers,
            "errors": self._errors,
            "latency_p50_s": f"{p50:.3f}",
            "latency_p95_s": f"{p95:.3f}",
            "memory_mb": psutil.Process().memory_info().rss // 10**6,
            "gpu_memory_mb": engine.runtime.gpu_bytes_held() // 10**6 if engine else 0,
        }
        status = DiagnosticStatus(
            level=level,
            name=self._node.get_fully_qualified_name(),
            message=summary,
            hardware_id=str(engine.runtime.device) if engine else "",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
