"""A node in a namespace hears its own robot's tf, and the global one if there is no other."""

import numpy as np
import pytest

from rig import Peer
from rooms import link, message, serialised
from sesame_ros.node.common.transforms import Listener
from sesame_ros.vision.transforms import TransformError
from tf2_msgs.msg import TFMessage


@pytest.mark.parametrize("own", ["/fleet_a/left/tf", "/fleet_a/tf"])
def test_the_robots_own_tf_replaces_the_global_one(own):
    peer = Peer("/fleet_a/left")
    listener = Listener(peer.node)

    def hears(topic, x):
        publisher, pose = peer.node.create_publisher(TFMessage, topic, 5), np.eye(4)
        pose[0, 3] = x
        links = message("tf2_msgs/TFMessage", transforms=[link("fleet_map", "eye", pose, 10**9)])

        def is_there():
            listener.listen()
            publisher.publish(serialised(links))
            try:
                return listener.tree.lookup("fleet_map", "eye", 10**9)[0, 3] == x
            except TransformError:
                return False

        return peer.until(is_there, 30)

    try:
        assert hears("/tf", 1.0) and hears(own, 2.0)
        assert "/tf" not in {each.topic_name for each in peer.node.subscriptions}
    finally:
        peer.close()
