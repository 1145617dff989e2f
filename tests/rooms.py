"""RGB-D frames of upright boxes and cylinders on a table, ray-traced with a depth camera's faults.

The map's z is up, and the table's top is at z = 0.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from rosbags.rosbag2 import Writer

from sesame_ros.data.bag_files import typestore
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.lens import Intrinsics
from sesame_ros.vision.poses import quaternion_of

PAINTS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220), "": (90, 90, 90)}


@dataclass
class Solid:
    x: float
    y: float
    size: tuple  # a cylinder's first two are its diameter
    is_round: bool = False
    yaw: float = 0.0
    base: float = 0.0
    colour: str = ""

    @property
    def centre(self):
        return np.array([self.x, self.y, self.base + self.size[2] / 2])

    def distances(self, origin, rays):
        cos, sin = np.cos(self.yaw), np.sin(self.yaw)
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        origin, rays, half = (origin - self.centre) @ turn, rays @ turn, np.array(self.size) / 2
        ends = np.stack([(-half - origin) / rays, (half - origin) / rays])
        enter, leave = ends.min(0), ends.max(0)
        if self.is_round:
            a, b = (rays[..., :2] ** 2).sum(-1), rays[..., :2] @ origin[:2]
            root = np.sqrt(b * b - a * (origin[:2] @ origin[:2] - half[0] ** 2))
            enter[..., 0], leave[..., 0] = (-b - root) / a, (-b + root) / a
        enter, leave = enter.max(-1), leave.min(-1)
        return np.where((enter < leave) & (enter > 0), enter, np.inf)


def mug(x, y, colour):
    return Solid(x, y, (0.09, 0.09, 0.1), True, colour=colour)


def looking(position, at):
    """The pose of an optical frame."""
    ahead = np.subtract(at, position) / np.linalg.norm(np.subtract(at, position))
    right = np.cross(ahead, [0, 0, 1]) / np.linalg.norm(np.cross(ahead, [0, 0, 1]))
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(ahead, right), ahead, position])
    return pose


def render(solids, pose, width=320, noise=0.0, seed=0):
    """The image, its Depth with gravity, and each solid's mask. `noise` is metres at 1 m."""
    height = width * 3 // 4
    camera = Intrinsics.of(width, width, (width - 1) / 2, (height - 1) / 2, width, height)
    rows, columns = np.indices((height, width)).reshape(2, -1)
    rays = Depth(np.empty((height, width)), camera).rays(rows, columns) @ pose[:3, :3].T
    with np.errstate(all="ignore"):
        table = Solid(0, 0, (8, 8, 1), base=-1)
        hits = np.stack([each.distances(pose[:3, 3], rays) for each in [*solids, table]])
    owners, metres = (each.reshape(height, width) for each in (hits.argmin(0), hits.min(0)))
    owners[np.isinf(metres)] = len(solids)
    metres = np.where(np.isfinite(metres), metres, 0).astype(np.float32)
    if noise:
        random, blurred = np.random.default_rng(seed), cv2.blur(metres, (3, 3))
        is_edge = np.abs(blurred - metres) > 0.01
        metres = np.where(is_edge & (random.random(metres.shape) < 0.5), blurred, metres)
        metres = metres + noise * metres**2 * random.standard_normal(metres.shape)
        metres = np.roll(metres * (random.random(metres.shape) > 0.02), 1, 1).astype(np.float32)
    image = np.array([PAINTS[each.colour] for each in solids] + [(0, 0, 0)], np.uint8)[owners]
    cloth = (120 + 40 * ((rows // 8 + columns // 8) % 2)).reshape(height, width, 1)
    image = np.where(owners[..., None] == len(solids), cloth, image).astype(np.uint8)
    return image, Depth(metres, camera, pose[2, :3]), [owners == n for n in range(len(solids))]


SECOND = 10**9
_OPTICAL = np.array([[0, 0, 1, 0.1], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])


def sweep(count=7):
    """Poses along the table, looking across it, from x = -1.2 to 1.2."""
    return [looking((x, -0.9, 0.5), (x, 0, 0)) for x in np.linspace(-1.2, 1.2, count)]


def message(kind, **fields):
    return typestore().types[kind.replace("/", "/msg/")](**fields)


def header(stamp, frame):
    time = message("builtin_interfaces/Time", sec=stamp // SECOND, nanosec=stamp % SECOND)
    return message("std_msgs/Header", stamp=time, frame_id=frame)


def link(parent, child, pose, stamp=0):
    """A TransformStamped, as rosbags gives it."""
    shift = message("geometry_msgs/Vector3", **dict(zip("xyz", pose[:3, 3], strict=True)))
    turn = dict(zip("xyzw", quaternion_of(pose[:3, :3]), strict=True))
    turn = message("geometry_msgs/Quaternion", **turn)
    return message(
        "geometry_msgs/TransformStamped",
        header=header(stamp, parent),
        child_frame_id=child,
        transform=message("geometry_msgs/Transform", translation=shift, rotation=turn),
    )


def recording(views, start=100):
    """Topics and messages for (solids, pose) views a second apart. Depth and tf trail the image."""
    tf = "tf2_msgs/TFMessage"
    yield "/tf_static", message(tf, transforms=[link("base_link", "optical", _OPTICAL)])
    for number, (solids, pose) in enumerate(views, start):
        image, depth, _ = render(solids, pose)
        about = {"header": header(number * SECOND, "optical"), "height": 240, "width": 320}
        millimetres = np.round(depth.metres * 1000).astype("<u2")
        for topic, values, encoding in (
            ("/camera/color/image_raw", image, "rgb8"),
            ("/camera/aligned_depth_to_color/image_raw", millimetres, "16UC1"),
        ):
            layout = {"encoding": encoding, "is_bigendian": 0, "step": values[0].nbytes}
            data = values.view(np.uint8).ravel()
            yield topic, message("sensor_msgs/Image", **about, **layout, data=data)
        whole = dict.fromkeys(("x_offset", "y_offset", "height", "width", "do_rectify"), 0)
        lens = {"distortion_model": "", "d": np.zeros(0), "r": np.zeros(9), "p": np.zeros(12)}
        lens |= {"k": np.array([320, 0, 159.5, 0, 320, 119.5, 0, 0, 1.0]), "binning_x": 0}
        lens |= {"binning_y": 0, "roi": message("sensor_msgs/RegionOfInterest", **whole)}
        yield "/camera/color/camera_info", message("sensor_msgs/CameraInfo", **about, **lens)
        base = link("map", "base_link", pose @ np.linalg.inv(_OPTICAL), number * SECOND)
        yield "/tf", message(tf, transforms=[base])


def write_bag(path, messages):
    with Writer(path, version=8) as bag:
        topics = {}
        for count, (topic, content) in enumerate(messages):
            kind = content.__msgtype__
            if topic not in topics:
                topics[topic] = bag.add_connection(topic, kind, typestore=typestore())
            bag.write(topics[topic], SECOND + count * SECOND // 4, serialised(content))
    return path


def serialised(content):
    return bytes(typestore().serialize_cdr(content, content.__msgtype__))
