"""`make sim`: the real node and a simulated table talk over ROS, and a gripper does as told.

The simulator is only a camera and a gripper. All that it knows of the objects is ~/pick's result.
"""

import argparse
import sys
import threading
from pathlib import Path

import numpy as np
from geometry_msgs.msg import Transform, TransformStamped, Vector3
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from demo import running_node
from sesame_ros.messages.poses import to_pose
from sesame_ros.msg import Answer
from sesame_ros.node.client import SesameClient
from sesame_ros.node.common.outputs import depth_message, image_message, pose_message
from simulator.camera import HEIGHT, WIDTH, K
from simulator.film import Film
from simulator.scenes import Laid, Layout, camera_pose
from simulator.things import scanned, shapes
from simulator.trial import carry_out
from simulator.world import World
from tf2_msgs.msg import TFMessage

OPTICAL = "camera_optical"
THINGS = {  # x, y and yaw
    "banana": (-0.16, -0.1, 0.5),
    "plate": (0.15, -0.06, 0),
    "apple": (-0.07, 0.04, 0),
    "mug": (-0.24, 0.12, 3.3),
    "bowl": (0.05, 0.21, 0),
}
# What is said, and what should then end up where.
SCRIPT = (
    ("Put the banana on the plate", ("banana", "on", "plate")),
    ("Put the orange in the bowl", None),
    ("Yes", ("apple", "in", "bowl")),
)


class Camera:
    """Publishes the last picture of the table, as a driver would."""

    def __init__(self, node: Node, world: World) -> None:
        self._node, self._world, self._rng = node, world, np.random.default_rng(0)
        topics = (Image, "image"), (Image, "depth"), (CameraInfo, "camera_info")
        self._publishers = [node.create_publisher(*each, 1) for each in topics]
        mount = pose_message(world.layout.camera, Header(frame_id="world"))
        at = mount.pose.position
        offset = Transform(
            translation=Vector3(x=at.x, y=at.y, z=at.z), rotation=mount.pose.orientation
        )
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        link = TransformStamped(header=mount.header, child_frame_id=OPTICAL, transform=offset)
        node.create_publisher(TFMessage, "/tf_static", latched).publish(
            TFMessage(transforms=[link])
        )
        self.look()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._stream, daemon=True)
        self._thread.start()

    def look(self) -> None:
        self._frame = self._world.photograph(self._rng)

    def close(self) -> None:
        self._done.set()
        self._thread.join()

    def _stream(self) -> None:
        while not self._done.wait(0.3):
            header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=OPTICAL)
            frame = self._frame  # after the stamp, so that it is never older than that
            info = CameraInfo(header=header, width=WIDTH, height=HEIGHT, k=K.ravel())
            messages = image_message(frame.image, header), depth_message(frame.depth, header), info
            for publisher, message in zip(self._publishers, messages, strict=True):
                publisher.publish(message)


def obey(client: SesameClient, world: World, camera: Camera, film: Film) -> bool:
    """Whether all went as the script says."""
    for words, expected in SCRIPT:
        camera.look()
        now = client.node.get_clock().now().to_msg()
        pick = client.pick(words, not_before=now, target_frame="world", timeout=120)
        answer = pick.answer
        print(f"\n> {words}\n{answer.reply or answer.error_msg}", *answer.warnings, sep="\n")
        if (overlay := client.overlay(answer)) is not None:
            film.hold(overlay)
        if expected is None and answer.outcome == Answer.ABSENT:
            continue
        if not (expected and pick.grasps and pick.places):
            return False
        box = to_pose(pick.sightings.instances[0].pose.pose)
        motion = to_pose(pick.places[0].pose) @ np.linalg.inv(box)
        name, relation, anchor = expected
        result = carry_out(world, name, to_pose(pick.grasps[0].pose.pose), motion, relation, anchor)
        print(f"The {name} is {'' if result.placed else 'NOT '}{relation} the {anchor}.")
        if not result.placed:
            return False
        world.park()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=Path, help="scanned YCB objects; default: simple shapes")
    parser.add_argument("--gif", type=Path, default=Path("demo/picking.gif"))
    args = parser.parse_args()
    things = scanned(args.scans) if args.scans else shapes()
    if missing := THINGS.keys() - things.keys():
        parser.error(f"{args.scans} lacks {', '.join(sorted(missing))}")
    laid = [Laid.at(things[name], *place) for name, place in THINGS.items()]
    world = World(Layout(laid, camera_pose(42, 0, 0.8)))
    with running_node(overlays=True) as client, Film(world) as film:
        camera = Camera(client.node, world)
        try:
            went_well = obey(client, world, camera, film)
        finally:
            camera.close()
        film.save(args.gif)
    print(f"\nSaved {args.gif}")
    return 0 if went_well else 1


if __name__ == "__main__":
    sys.exit(main())
