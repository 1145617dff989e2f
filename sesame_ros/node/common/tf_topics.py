"""Which tf topics are this robot's."""

from __future__ import annotations

from rclpy.node import Node


def tf_namespace(node: Node) -> str:
    """The nearest namespace around the node in which tf is published; "" for the global one.

    A fleet keeps each robot's tree in /ROBOT/tf, as Nav2 does, while a lone robot has /tf even if
    its cameras have namespaces. A remapping of /tf settles it.
    """
    namespace = node.get_namespace().rstrip("/") if node.resolve_topic_name("/tf") == "/tf" else ""
    while namespace and not any(
        node.count_publishers(f"{namespace}/{topic}") for topic in ("tf", "tf_static")
    ):
        namespace = namespace.rpartition("/")[0]
    return namespace
