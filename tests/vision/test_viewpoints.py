from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rooms import SECOND, link
from sesame_ros.vision.poses import pose_of
from sesame_ros.vision.transforms import TransformError, TransformTree
from sesame_ros.vision.viewpoints import NotOptical, Viewpoints

OPTICAL = pose_of([0, 0, 0], [-0.5, 0.5, -0.5, 0.5])


def mount(pitch=0, roll=0, x=0.0):
    return pose_of([x, 0, 1], Rotation.from_euler("YX", [pitch, roll], degrees=True).as_quat())


def robot(*links):
    tree = TransformTree()
    tree.add([link(*each) for each in links], static=True)
    return Viewpoints(tree)


@pytest.mark.parametrize(
    ("chain", "target", "ground"),
    [
        ("map odom base_link optical", "map", "map"),
        ("map robot1/odom base_link optical", "base_link", "robot1/odom"),
        ("world arm optical", "arm", "world"),
        ("base_link optical", "base_link", "base_link"),
        ("heightmap arm optical", "heightmap", None),
    ],
)
def test_gravity_comes_from_the_steadiest_frame_that_promises_it(chain, target, ground):
    links = [(*names, mount()) for names in pairwise(chain.split())]
    found = robot(*links, ("robot0/odom", "robot0/base_link", mount())).ground(
        "optical", SECOND, prefer=target
    )
    assert (found and found.frame) == ground


@pytest.mark.parametrize("body", [mount(), mount(90), mount(20, 180), mount(0, 90)])
@pytest.mark.parametrize("stamped", ["head", "color_frame", "color_optical", "lens"])
def test_the_optical_frame_beside_the_stamped_one_is_used(body, stamped):
    eyes = robot(
        ("base_link", "head", body),
        ("head", "depth_optical", OPTICAL),
        ("head", "color_frame", shift := pose_of([0, 0.03, 0], [0, 0, 0, 1])),
        ("color_frame", "color_optical", OPTICAL),
        ("color_optical", "lens", np.eye(4)),
    )
    assert eyes.pose("base_link", stamped, SECOND) == pytest.approx(body @ shift @ OPTICAL)


@pytest.mark.parametrize(
    ("name", "pose", "optical"),
    [
        ("camera_link", mount(), mount() @ OPTICAL),
        ("camera_link", mount(90), mount(90) @ OPTICAL),
        ("camera_link", mount(30) @ OPTICAL, mount(30) @ OPTICAL),
        ("camera", mount(90) @ OPTICAL, mount(90) @ OPTICAL),
        ("camera", mount(10, 90) @ OPTICAL, mount(10, 90) @ OPTICAL),
        ("up_optical", mount(), mount()),
        ("camera", mount(), None),
        ("camera_link", mount(0, 180), None),
    ],
)
def test_with_no_optical_frame_the_name_and_gravity_must_agree(name, pose, optical):
    eyes = robot(("base_link", name, pose))
    if optical is None:
        with pytest.raises(NotOptical, match="optical"):
            eyes.pose("base_link", name, SECOND)
    else:
        assert eyes.pose("base_link", name, SECOND) == pytest.approx(optical)


@pytest.mark.parametrize("body", [mount(90), mount(0, 90), mount(0, 180)])
def test_an_optical_frame_that_is_called_a_link_is_known_by_its_mount(body):
    eyes = robot(
        ("base_link", "camera_base", body),
        ("camera_base", "depth_camera_link", mount(6) @ OPTICAL),
        ("depth_camera_link", "rgb_camera_link", pose_of([0.03, 0, 0], [0.05, 0, 0, 1])),
    )
    assert eyes.optical("rgb_camera_link").pose == pytest.approx(np.eye(4))


def test_an_image_with_no_stamp_has_a_pose_only_while_the_camera_stands_still():
    eyes = robot(("base_link", "optical", OPTICAL))
    placed = []
    for tick in range(80):
        eyes.tree.add([link("map", "base_link", mount(x=min(tick, 20) / 20), (tick + 1) * 10**8)])
        try:
            assert eyes.pose("map", "optical", 0)[0, 3] == pytest.approx(1)
            placed.append(tick)
        except TransformError as error:
            assert "no stamp" in str(error)
            assert eyes.ground("optical", 0).frame == "base_link"
    assert placed == list(range(50, 80))
    with pytest.raises(TransformError, match="no stamp"):
        eyes.pose("map", "optical", 0, age=4)
