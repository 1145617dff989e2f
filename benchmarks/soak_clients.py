"""The soak test's camera and clients. Each runs in a process of its own."""

from __future__ import annotations

import json
import os
import random
import signal
import time
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from rclpy.action import ActionClient
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from rig import Peer, query
from sesame_ros.action import Search, Track
from sesame_ros.msg import Answer
from sesame_ros.node.common.outputs import depth_message, image_message
from sesame_ros.srv import Ask, Converse
from sesame_ros.vision.samples import PHOTOS
from tf2_msgs.msg import TFMessage

NAMESPACE = "/soak"
TIMEOUT = 60.0
SHOWN_SECONDS = 15  # for which the camera shows each photo
TEXTS = ("the cup", "the blue cup", "the cat", "the person", "the spoon", "the banana")
TALK = ("bring me the blue cup", "yes")
GARBAGE = ("", " \n", "x" * 5000, "[SEG] <image> </s>", "\x1b[2J %s {0}", "\u6771\u4eac \U0001f916")
ACTS = {
    "ask": 4,
    "find": 4,
    "talk": 2,
    "cancel": 2,
    "hurry": 1,
    "garbage": 1,
    "corrupt": 1,
    "die": 0.4,
}


@dataclass(frozen=True)
class Scenery:
    """The photo that the camera shows follows from the stamp, so every answer names its own."""

    size: tuple[int, int]
    rate: float
    photos: int = len(PHOTOS)

    def photo_at(self, seconds: float) -> int:
        return int(seconds) // SHOWN_SECONDS % self.photos

    @cache  # noqa: B019
    def image(self, photo: int) -> Image:
        header = Header(stamp=Time(sec=SHOWN_SECONDS * photo), frame_id="camera")
        return image_message(cv2.resize(PHOTOS[photo].read(), self.size), header)

    def wall(self, photo: int = 0) -> dict[str, Any]:
        """The depth and the camera_info that go with an image."""
        (width, height), header = self.size, self.image(photo).header
        k = np.array([width, 0, width / 2, 0, width, height / 2, 0, 0, 1], float)
        return {
            "depth": depth_message(np.full((height // 4, width // 4), 1500, np.uint16), header),
            "camera_info": CameraInfo(header=header, width=width, height=height, k=k),
        }


def gist(answer: Answer) -> list[Any]:
    """What must not depend on the load."""
    things = [
        [each.label, each.roi.x_offset, each.roi.y_offset, each.mask.data.count(255)]
        for each in (*answer.instances, *answer.alternatives)
    ]
    # Which words tell candidates apart depends on whether tf had come.
    reply = "" if answer.outcome == Answer.AMBIGUOUS else answer.reply
    return [answer.outcome, reply, round(answer.presence, 3), things]


def note(folder: Path, name: str, value: Any) -> None:
    with (folder / name).open("a") as file:
        print(json.dumps(value), file=file)


def die(folder: Path, who: str) -> None:
    note(folder, "killed", who)
    os.kill(os.getpid(), signal.SIGKILL)


def run_camera(scenery: Scenery, on: Any) -> None:
    """Each photo hangs 1.5 m away, and the camera steps 3 m from one to the next."""
    node = Peer(NAMESPACE).node
    kinds = {"image": Image, "depth": Image, "camera_info": CameraInfo, "/tf": TFMessage}
    publishers = [node.create_publisher(kind, topic, 1) for topic, kind in kinds.items()]
    depth, info, link = *scenery.wall().values(), TransformStamped()
    link.header.frame_id, link.child_frame_id, turn = "map", "camera", link.transform.rotation
    turn.x, turn.y, turn.z, turn.w = -0.5, 0.5, -0.5, 0.5  # it looks along x
    while True:
        time.sleep(-time.monotonic() % (1 / scenery.rate))
        on.wait()
        link.header.stamp = stamp = node.get_clock().now().to_msg()
        image = scenery.image(photo := scenery.photo_at(stamp.sec))
        image.header = depth.header = info.header = Header(stamp=stamp, frame_id="camera")
        link.transform.translation.y = 3.0 * photo
        messages = image, depth, info, TFMessage(transforms=[link])
        for publisher, message in zip(publishers, messages, strict=True):
            publisher.publish(message)


def talk(peer: Peer, service: Any, name: str, image: Image) -> list[Answer]:
    """A request, and a "yes" to whatever the node offers."""
    requests = (
        Converse.Request(
            query=query(text, TIMEOUT, id=f"{name}/{n}", image=image), conversation=name
        )
        for n, text in enumerate(TALK)
    )
    return [peer.result(service.call_async(each), TIMEOUT + 15).answer for each in requests]


def run_asker(scenery: Scenery, folder: Path, seed: int, stop: Any, pause: float) -> None:
    rng, peer = random.Random(seed), Peer(NAMESPACE)
    converse = peer.node.create_client(Converse, "sesame/converse")
    peer.wait_for_node()
    for number in count():
        if stop.value:
            return
        [act], id_ = rng.choices(list(ACTS), list(ACTS.values())), f"{seed}-{number}"
        text = rng.choice(GARBAGE if act == "garbage" else TEXTS)
        fields: dict[str, Any] = {"id": id_, "timeout": TIMEOUT}
        if act == "hurry":
            fields["timeout"] = rng.uniform(0.01, 0.5)
        if act == "corrupt":
            fields["image"] = Image(
                width=640, height=480, step=rng.randrange(2000), encoding="rgb8", data=[1, 2, 3]
            )
        try:
            if act == "talk":
                for turn in range(len(TALK)):
                    note(folder, "accepted", f"{id_}/{turn}")
                talk(peer, converse, id_, scenery.image(scenery.photo_at(time.time())))
                continue
            if act == "ask":
                waited = peer.service.call_async(Ask.Request(query=query(text, **fields)))
            else:
                waited = (goal := peer.send(text, **fields)).get_result_async()
            note(folder, "accepted", id_)
            if act == "die":
                die(folder, "asker")
            if act == "cancel":
                peer.pause(rng.uniform(0, 2))
                goal.cancel_goal_async()
            peer.result(waited, TIMEOUT + 15)
        except TimeoutError:
            note(folder, "lost", id_)
        peer.pause(rng.uniform(0, 2 * pause))


def search(peer: Peer, action: ActionClient, text: str) -> Answer:
    goal = peer.result(action.send_goal_async(Search.Goal(query=query(text, 2 * TIMEOUT))))
    return peer.result(goal.get_result_async(), 2 * TIMEOUT + 15).result.answer


def run_searcher(folder: Path, seed: int, stop: Any, pause: float, epoch: Any) -> None:
    """It is killed during its fourth search. `epoch` changes when the memory node goes or comes."""
    rng, peer = random.Random(seed), Peer(NAMESPACE)
    action = ActionClient(peer.node, Search, "sesame_memory/search")

    def awaited(future: Any, began: int) -> Any:
        peer.until(lambda: future.done() or epoch.value != began, 2 * TIMEOUT + 15)
        return future.result()

    for number in count():
        peer.until(lambda: epoch.value % 2 == 0 and action.server_is_ready(), 900)
        began = epoch.value // 2 * 2
        peer.pause(2 * pause)
        if stop.value:
            return
        asked = Search.Goal(query=query(rng.choice(TEXTS), 2 * TIMEOUT))
        if not (goal := awaited(action.send_goal_async(asked), began)):
            continue
        if number >= 3:
            die(folder, "searcher")
        if ended := awaited(goal.get_result_async(), began):
            answer = ended.result.answer
            note(folder, "searches", [answer.query, answer.error_code, gist(answer)])


def run_follower(scenery: Scenery, folder: Path, stop: Any, pause: float) -> None:
    """Tracks the thing in the photo at hand for a while. The photo may change meanwhile.

    It cancels its first goal, and is killed during a later one.
    """
    peer, updates = Peer(NAMESPACE), list[Any]()
    action = ActionClient(peer.node, Track, "sesame_tracker/track")
    peer.until(action.server_is_ready)
    things = {"coffee": "the cup", "cat": "the cat", "astronaut": "the person"}
    for number in count():
        peer.pause(pause)
        if stop.value:
            return
        updates.clear()
        text = things[Path(PHOTOS[scenery.photo_at(time.time())].name).stem]
        sent = action.send_goal_async(
            Track.Goal(query=query(text, TIMEOUT)),
            lambda news: updates.append(news.feedback.update),
        )
        ended = (goal := peer.result(sent)).get_result_async()
        peer.until(lambda: updates or ended.done(), TIMEOUT + 15)  # noqa: B023
        peer.pause(pause)
        if number and not ended.done():
            die(folder, "follower")
        goal.cancel_goal_async()
        answer = peer.result(ended).result.answer
        photo = scenery.photo_at(answer.header.stamp.sec)
        claims = [each.sighting for each in updates if each.state == each.TRACKING]
        wrong = sum(scenery.photo_at(each.header.stamp.sec) != photo for each in claims)
        wrong = 0 if answer.error_code else wrong  # an error does not say which photo it was
        note(folder, "tracks", [answer.error_code, len(updates), len(claims), wrong])
