"""A node in its own process, seen from a second ROS node that keeps all that it hears."""

import itertools
from array import array
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from rig import Peer, start_node
from sesame_ros.msg import Answer, Correction, Reasons
from sesame_ros.node.common.outputs import image_message

FAULTY = [str(Path(__file__).with_name("faulty_node.py"))]
OUTPUTS = {
    "answer": Answer,
    "reasons": Reasons,
    "say": String,
    "mask": Image,
    "correction": Correction,
    "overlay": Image,
    "points": PointCloud2,
    "markers": MarkerArray,
}
_numbers = itertools.count()


class Live(Peer):
    def __init__(self, namespace, process, log, name="sesame"):
        super().__init__(namespace)
        self.namespace, self.process, self.log = namespace, process, log
        self.name = name
        self.heard, self._clients = defaultdict(list), {}
        for topic, kind in OUTPUTS.items():
            self.node.create_subscription(kind, f"{name}/{topic}", self._keeper(topic), 400)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._keeper("health"), 10)

    def _keeper(self, topic):
        return lambda message: self.heard[topic].append(message)

    def next(self, topic):
        return self.until(lambda: self.heard[topic], 60).pop(0)

    def call(self, kind, service, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, f"{self.name}/{service}")
            self.until(self._clients[service].service_is_ready)
            self.pause(0.1)  # for the node to discover this end
        return self.result(self._clients[service].call_async(kind.Request(**fields)))

    def set(self, **values):
        changes = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        service = "set_parameters_atomically"
        return self.call(SetParametersAtomically, service, parameters=changes).result

    def change(self, name):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
        return self.call(ChangeState, "change_state", transition=transition).success

    def health(self, name=None):
        """The node's next diagnostic status."""
        self.pause(0.05)
        self.heard["health"].clear()
        while (
            status := self.next("health").status[0]
        ).name != f"{self.namespace}/{name or self.name}":
            pass
        return status, {each.key: each.value for each in status.values}

    def now(self):
        return self.node.get_clock().now().to_msg()

    @contextmanager
    def publisher(self, kind, topic, qos=5):
        """Yields a function that publishes, and lets the node take the message."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        self.pause(0.3)

        def publish(message):
            publisher.publish(message)
            self.pause(0.15)

        try:
            yield publish
        finally:
            self.node.destroy_publisher(publisher)


@contextmanager
def running(folder, program=FAULTY, **parameters):
    namespace, log = f"/robot{next(_numbers)}", folder / "node.log"
    with start_node(namespace, log, program, device="cpu", **parameters) as process:
        live = Live(namespace, process, log)
        try:
            live.wait_for_node(process)
            yield live
        finally:
            process.terminate()
            live.close()
            print(log.read_text())  # pytest shows it on a failure


def burst(peer, kind, name, goal, count=100):
    """The answers to that many goals, all sent at once."""
    deep = QoSProfile(depth=1000)
    client = ActionClient(
        peer.node, kind, name, goal_service_qos_profile=deep, result_service_qos_profile=deep
    )
    try:
        peer.until(client.server_is_ready)
        peer.pause(0.5)
        sent = [client.send_goal_async(goal) for _ in range(count)]
        ends = [peer.result(each, 30).get_result_async() for each in sent]
        return [peer.result(each, 30).result.answer for each in ends]
    finally:
        client.destroy()


def frame(pixels, stamp=0):
    stamp = stamp if isinstance(stamp, Time) else Time(sec=stamp)
    return image_message(pixels, Header(stamp=stamp, frame_id="camera"))


def depth_frame(values, stamp=0):
    encoding = {"uint8": "mono8", "uint16": "16UC1", "float32": "32FC1"}[values.dtype.name]
    message = frame(values[..., None], stamp)
    message.encoding, message.data = encoding, array("B", values.tobytes())
    return message


def camera_info(width, height, fx=500.0, fy=500.0, cx=None, cy=None):
    k = [fx, 0.0, cx or width / 2, 0.0, fy, cy or height / 2, 0.0, 0.0, 1.0]
    return CameraInfo(width=width, height=height, k=k)
