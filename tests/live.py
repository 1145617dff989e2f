"""A node in its own process, seen from a second ROS node that keeps all that it hears."""

import itertools
from array import array
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from rig import Peer, start_node
from rooms import serialised
from sesame_ros.messages.camera import nanoseconds
from sesame_ros.msg import Answer, Correction, Reasons
from sesame_ros.node.common.outputs import image_message
from tf2_msgs.msg import TFMessage

FAULTY = [str(Path(__file__).with_name("faulty_node.py"))]
BLOBS = [str(Path(__file__).with_name("blob_node.py"))]
# With a camera that streams, these end a wait only if what is awaited never comes.
PATIENT = {"frame_wait": 30.0, "transform_wait": 30.0}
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
RGBD = {"camera_info": CameraInfo, "depth": Image, "image": Image}
LATCHED = QoSProfile(depth=5, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TOPICS = {
    "/tf_static": (TFMessage, "/tf_static", LATCHED),
    "/tf": (TFMessage, "/tf", 5),
    "/camera/color/image_raw": (Image, "image", 5),
    "/camera/aligned_depth_to_color/image_raw": (Image, "depth", 5),
    "/camera/color/camera_info": (CameraInfo, "camera_info", 5),
}
_numbers = itertools.count()


class Live(Peer):
    def __init__(self, namespace, process, log, name="sesame"):
        super().__init__(namespace)
        self.namespace, self.process, self.log = namespace, process, log
        self.name = name
        self.heard, self._clients, self._listening = defaultdict(list), {}, []
        self._subscribe()
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._keeper("health"), 10)

    def _subscribe(self):
        self._listening = [
            self.node.create_subscription(kind, f"{self.name}/{topic}", self._keeper(topic), 400)
            for topic, kind in OUTPUTS.items()
        ]

    def listen_afresh(self):
        """Nothing that the node has published so far is heard, even if it is still on its way."""
        for each in self._listening:
            self.node.destroy_subscription(each)
        self._subscribe()
        self.meet(self.name)
        self.heard.clear()

    def _keeper(self, topic):
        return lambda message: self.heard[topic].append(message)

    def next(self, topic):
        return self.until(lambda: self.heard[topic], 60).pop(0)

    def call(self, kind, service, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, f"{self.name}/{service}")
            self.meet(self.name)
            self.until(self._clients[service].service_is_ready)
        return self.result(self._clients[service].call_async(kind.Request(**fields)))

    def set(self, **values):
        changes = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        service = "set_parameters_atomically"
        return self.call(SetParametersAtomically, service, parameters=changes).result

    @contextmanager
    def using(self, **values):
        before = self.call(GetParameters, "get_parameters", names=list(values)).values
        assert self.set(**values).successful
        try:
            yield
        finally:
            self.set(**dict(zip(values, map(parameter_value_to_python, before), strict=True)))

    def change(self, name):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
        return self.call(ChangeState, "change_state", transition=transition).success

    def health(self, name=None, until=lambda status, values: True):
        """The node's next diagnostic status that passes `until`."""
        self.heard["health"].clear()
        since, name = nanoseconds(self.now()), f"{self.namespace}/{name or self.name}"

        def passing():
            for message in self.heard["health"]:
                status = message.status[0]
                values = {each.key: each.value for each in status.values}
                is_new = status.name == name and nanoseconds(message.header.stamp) > since
                if is_new and until(status, values):
                    return status, values

        return self.until(passing, 60)

    def run(self, call, *arguments, **keywords):
        """On another thread, so that this one's timers go on."""
        with ThreadPoolExecutor(1) as elsewhere:
            return self.result(elsewhere.submit(call, *arguments, **keywords))

    def now(self):
        return self.node.get_clock().now().to_msg()

    def connect(self, publisher, name=None):
        """Wait until that node has the subscription that suits the publisher."""
        wanted = self.namespace, name or self.name, publisher.qos_profile.reliability

        def is_subscribed():
            found = self.node.get_subscriptions_info_by_topic(publisher.topic_name)
            listed = [(it.node_namespace, it.node_name, it.qos_profile.reliability) for it in found]
            return wanted in listed

        self.until(is_subscribed)
        self.meet(name or self.name)

    def deliver(self, publisher, message):
        """Publish, and wait until the node has taken the message, if it is a reliable one."""
        publisher.publish(message)
        if publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE:
            assert publisher.wait_for_all_acked(Duration(seconds=60))
        self.call(GetState, "get_state")  # an executor takes what is waiting before any request

    @contextmanager
    def publisher(self, kind, topic, qos=5):
        """Yields a function that delivers a message."""
        publisher = self.node.create_publisher(kind, topic, qos)
        try:
            self.connect(publisher)
            yield lambda message: self.deliver(publisher, message)
        finally:
            self.node.destroy_publisher(publisher)

    @contextmanager
    def streaming(self, topics, messages, period=0.1):
        """`topics` has each one's type, and `messages()` gives one for each, or None for none."""
        publishers = [self.node.create_publisher(kind, name, 5) for name, kind in topics.items()]

        def publish():
            for publisher, message in zip(publishers, messages(), strict=True):
                if message is not None:
                    publisher.publish(message)

        timer = self.node.create_timer(period, publish)
        try:
            self.meet(self.name)
            yield
        finally:
            self.node.destroy_timer(timer)
            for each in publishers:
                self.node.destroy_publisher(each)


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


@contextmanager
def player(peer):
    """Yields a function that delivers the messages of a `rooms.recording`."""
    publishers = {name: peer.node.create_publisher(*about) for name, about in TOPICS.items()}
    for each in publishers.values():
        peer.connect(each)

    def play(messages):
        for topic, content in messages:
            publishers[topic].publish(serialised(content))
            if topic.startswith("/tf"):  # the last of a view, whose depth must not trail by long
                assert all(
                    it.wait_for_all_acked(Duration(seconds=60)) for it in publishers.values()
                )
                peer.call(GetState, "get_state")

    try:
        yield play
    finally:
        for each in publishers.values():
            peer.node.destroy_publisher(each)


def burst(peer, kind, name, goal, count=100):
    """The answers to that many goals, all sent at once."""
    deep = QoSProfile(depth=1000)
    client = ActionClient(
        peer.node, kind, name, goal_service_qos_profile=deep, result_service_qos_profile=deep
    )
    try:
        peer.until(client.server_is_ready)
        peer.meet(name.partition("/")[0])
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
