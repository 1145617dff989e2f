"""Where things are after the map is corrected, from tf as a robot publishes it."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from blobs import BlobEngine
from rooms import SECOND, link, looking, mug, render
from sesame_ros.answer import Outcome
from sesame_ros.memory.views import Memory
from sesame_ros.memory.walk import Walk
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.poses import moved, pose_of
from sesame_ros.vision.transforms import TransformTree
from sesame_ros.vision.upright import Roll
from sesame_ros.vision.viewpoints import Viewpoints

RED, THING, PAST = mug(4, 0, "red"), "the red thing", (3.65, 4, 4.35)


def planar(x=0.0, y=0.0, degrees=0.0):
    return pose_of([x, y, 0], Rotation.from_euler("z", degrees, degrees=True).as_quat())


def facing(x):
    return looking((x, -0.9, 0.5), (x, 0, 0))


class Robot:
    """`odom` is that frame's true pose in the room, and `believed` its pose in the map."""

    def __init__(self, file=None, odom=None, mount=0):
        self.memory, self.eyes, self.now = Memory(BlobEngine()), Viewpoints(TransformTree()), 100
        self.odom = self.believed = np.eye(4) if odom is None else odom
        self.mount = Roll(mount)
        if file:
            self.memory.load(file)
        self.walk = Walk(self.memory.room, self.eyes)

    def publish(self, x):
        self.now += 1
        in_odom = np.linalg.inv(self.odom) @ self.mount.pose(facing(x))
        links = ("map", "odom", self.believed), ("odom", "optical", in_odom)
        self.eyes.tree.add([link(*each, self.now * SECOND) for each in links])

    def drive(self, *xs):
        for x in xs:
            self.publish(x)
            image, depth, _ = render([RED], facing(x), 160 if abs(x - RED.x) < 1 else 32)
            pixels = self.mount.pixels(image), self.mount.depth(depth)
            where = self.eyes.localise("map", "optical", self.now * SECOND)
            self.walk.offer(lambda pixels=pixels: pixels, where, 0)
        self.walk.flush()
        return self

    def find(self):
        self.walk.catch_up()
        answer = self.memory.search(THING)
        assert answer.outcome is Outcome.FOUND and not answer.warnings
        return answer.instances[0]


def near(centre):
    return pytest.approx(centre, abs=0.03)


@pytest.mark.parametrize("change", [planar(0.5), planar(-0.3, 2), planar(0.2, 0, 25)])
@pytest.mark.parametrize("returns", [True, False])
def test_views_and_objects_move_with_a_loop_closure(change, returns):
    robot = Robot().drive(*PAST)
    before = robot.find()
    robot.drive(7).believed = change
    robot.drive(7, 4.4, 4.08) if returns else robot.publish(7)
    robot.walk.catch_up()
    assert robot.memory.landmarks.all()[0].centre == near(moved(RED.centre, change))
    after = robot.find()
    assert after.placed.box.centre == near(moved(RED.centre, change)) and after.id == before.id


def test_a_correction_that_is_eased_in_is_followed():
    robot = Robot().drive(*PAST, 6)
    for x in np.linspace(0, 0.6, 25):
        robot.believed = planar(x)
        robot.drive(6)
    assert robot.find().placed.box.centre[0] == pytest.approx(4.6, abs=0.08)


@pytest.mark.parametrize("localises", [True, False], ids=["all along", "at the end of the loop"])
def test_the_drift_of_odometry_does_not_move_what_was_placed_well(localises):
    robot = Robot().drive(*PAST)
    for step, x in enumerate([*np.arange(5, 25, 0.5), *np.arange(25, 3, -0.5)]):
        robot.odom = planar(0.007 * step)
        robot.believed = robot.odom if localises else robot.believed
        robot.drive(x)
    robot.believed = robot.odom
    robot.publish(3.5)
    assert robot.find().placed.box.centre == near(RED.centre)
    assert len(robot.memory.search(THING).instances) == 1


@pytest.mark.parametrize("lag", [0, 2], ids=["at once", "found later"])
def test_odometry_that_starts_anew_moves_nothing(lag):
    robot = Robot().drive(*PAST, 7)
    robot.odom = planar(7, -0.9, 40)
    robot.drive(*[7] * lag).believed = robot.odom
    assert robot.drive(7, 6).find().placed.box.centre == near(RED.centre)


def test_a_correction_during_a_search_is_in_its_answer():
    robot = Robot().drive(*PAST)

    def correct(stage):
        robot.believed = planar(1)
        robot.publish(PAST[-1])
        robot.walk.catch_up()

    (found,) = robot.memory.search(THING, Progress(correct)).instances
    assert found.placed.box.centre[0] == near(5)


def test_a_saved_memory_follows_its_own_odometry_and_no_other(tmp_path):
    robot, file = Robot().drive(*PAST, 7), tmp_path / "room.memory"
    robot.memory.save(file)

    carried_on = Robot(file).drive(6)
    carried_on.believed = planar(0.5)
    assert carried_on.drive(6, 4.1).find().placed.box.centre[0] == near(4.5)

    corrected_meanwhile = Robot(file)
    corrected_meanwhile.believed = planar(0.5)
    assert corrected_meanwhile.drive(7).find().placed.box.centre[0] == near(4.5)

    rebooted = Robot(file, planar(7, -0.9, 90))
    rebooted.believed = np.eye(4)  # until it is given its initial pose
    rebooted.drive(7).believed = rebooted.odom
    assert rebooted.drive(7, 4.1).find().placed.box.centre == near(RED.centre)

    robot.believed = planar(1.5)
    robot.drive(8, 9).memory.load(file)
    robot.walk = Walk(robot.memory.room, robot.eyes)
    assert robot.find().placed.box.centre[0] == near(5.5)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_rolled_camera_is_searched_upright_and_answered_as_it_is(quarters, tmp_path):
    robot, level = Robot(mount=quarters).drive(3.8), Robot().drive(3.8)
    robot.memory.save(tmp_path / "room.memory")
    robot.memory.load(tmp_path / "room.memory")
    shown, expected = (each.memory.keyframes[0].image.astype(int) for each in (robot, level))
    assert np.abs(shown - expected).mean() < 3
    found = robot.find()
    mask = np.rot90(render([RED], facing(3.8), 160)[2][0], quarters)
    assert (found.mask & mask).sum() > 0.9 * (found.mask | mask).sum()
    assert found.placed.viewpoint == pytest.approx(Roll(quarters).pose(facing(3.8)), abs=1e-6)
    assert moved(found.box3d.centre, found.placed.viewpoint) == near(RED.centre)
    assert found.placed.box.centre == near(RED.centre)
