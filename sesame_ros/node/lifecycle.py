"""Works round a fault in rclpy's lifecycle node, as of Jazzy's 7.1.6.

Asked for a transition that its state does not allow, its `change_state` service raises out of
the executor, and the caller gets no response. rclcpp answers `success: false`. rclpy has no public
hook there, so this subclass overrides the private handler. If that is ever renamed, the override
does nothing.
"""

from __future__ import annotations

from typing import Any

from rclpy.lifecycle import LifecycleNode


class RefusingLifecycleNode(LifecycleNode):
    def _LifecycleNodeMixin__on_change_state(self, request: Any, response: Any) -> Any:
        try:
            return super()._LifecycleNodeMixin__on_change_state(request, response)
        except RuntimeError as error:
            self.get_logger().warning(f"Refused a lifecycle transition: {error}")
            response.success = False
            return response
