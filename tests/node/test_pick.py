"""~/pick and ~/approach, on a robot that stands at a ray-traced table."""

import json
import os
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from nav_msgs.msg import OccupancyGrid

from blobs import SIZE
from fetch import Robot, fetch
from live import BLOBS, LATCHED, PATIENT, RGBD, camera_info, depth_frame, frame
from rig import start_node
from rooms import SECOND, Solid, link, looking, message, render, serialised
from sesame_ros.messages.poses import to_pose
from sesame_ros.msg import Answer
from sesame_ros.node.client import SesameClient
from sesame_ros.objects.ids import MEMORY_IDS
from tf2_msgs.msg import TFMessage

RED = Solid(-0.17, -0.05, (0.06, 0.06, 0.08), True, colour="red")
TWIN = Solid(-0.05, 0.2, (0.06, 0.06, 0.08), True, colour="red")
BLUE = Solid(0.12, 0, (0.18, 0.18, 0.05), True, colour="blue")
HERE, THERE = looking((0, -0.7, 0.6), (0, 0, 0)), looking((-0.6, -0.4, 0.7), (0, 0, 0))
PUT = "put the red thing on the blue thing"


class Table:
    """Streams the camera's view and pose, while `run` calls something on another thread."""

    def __init__(self, node, client):
        self.node, self.client, self.run = node, client, node.run
        self.show([RED, BLUE])
        self.has_tf = True

    def show(self, solids, pose=HERE):
        image, depth, _ = render(solids, pose, SIZE[1])
        # In millimetres, so that image and depth together fit Fast DDS's default buffer.
        millimetres = np.round(1000 * np.nan_to_num(depth.metres[30:-30])).astype(np.uint16)
        self._view = image[30:-30], millimetres, pose

    def messages(self):
        (image, depth, pose), now = self._view, self.node.now()
        tf = link("map", "table_optical", pose, now.sec * SECOND + now.nanosec)
        info = camera_info(*SIZE[::-1], 400.0, 400.0, 199.5, 119.5)
        seen = info, depth_frame(depth, now), frame(image, now)
        for each in seen:
            each.header.frame_id = "table_optical"
        transforms = serialised(message("tf2_msgs/TFMessage", transforms=[tf]))
        return transforms if self.has_tf else None, *seen

    def pick(self, text="", **keywords):
        keywords = {"target_frame": "map", "not_before": self.node.now(), **keywords}
        return self.run(self.client.pick, text, **keywords)


@pytest.fixture(scope="module")
def _table(_node):
    with _node.using(**PATIENT), SesameClient(f"{_node.namespace}/sesame") as client:
        table = Table(_node, client)
        with _node.streaming({"/tf": TFMessage, **RGBD}, table.messages, 0.2):
            yield table


@pytest.fixture
def table(_table):
    _table.show([RED, BLUE])
    _table.client.conversation += "+"
    return _table


@pytest.fixture(scope="module")
def _memory(_table, tmp_path_factory):
    """It has seen the table from HERE."""
    log = tmp_path_factory.mktemp("memory") / "log"
    _table.show([RED, BLUE])
    with ExitStack() as stack:
        process = stack.enter_context(start_node(_table.node.namespace, log, BLOBS, "memory"))
        stack.callback(lambda: print(log.read_text()))
        stack.callback(process.terminate)
        search = _table.client.search
        _table.node.until(lambda: _table.run(search, "the red thing").outcome == Answer.FOUND)
        yield


def position(stamped):
    return to_pose(stamped.pose)[:3, 3]


def test_one_goal_gives_all_that_a_planner_needs_in_the_target_frame(table):
    pick = table.pick(PUT)
    assert pick.answer.outcome == pick.destination.outcome == Answer.FOUND and pick.has_destination
    stamped = [pick.grasps[0].pose, pick.places[0], pick.support.pose, pick.obstacles[0].pose]
    assert {each.header.frame_id for each in (*stamped, pick.points)} == {"map"}
    assert position(pick.grasps[0].pose) == pytest.approx(RED.centre, abs=0.025)
    assert to_pose(pick.grasps[0].pose.pose)[:3, 2] == pytest.approx((0, 0, -1), abs=0.01)
    assert pick.grasps[0].width == pytest.approx(0.06, abs=0.008) and pick.points.width > 100
    box, place = to_pose(pick.sightings.instances[0].pose.pose), to_pose(pick.places[0].pose)
    assert place[:3, :3] == pytest.approx(box[:3, :3], abs=1e-4)
    assert place[:3, 3] == pytest.approx((BLUE.x, BLUE.y, 0.09), abs=0.02)
    assert position(pick.support.pose)[2] + pick.support.size.z / 2 == pytest.approx(0, abs=0.002)
    assert [each.label for each in pick.obstacles] == ["the blue thing"]


def test_yes_picks_what_was_offered_and_a_missing_destination_gives_no_places(table):
    denied = table.pick("put the green thing on the blue thing")
    assert denied.answer.outcome == Answer.ABSENT and not (denied.grasps or denied.support.id)
    agreed = table.pick("yes")
    assert agreed.sightings.instances[0].id == denied.sightings.alternatives[0].id and agreed.places
    nowhere = table.pick("put the red thing on the green thing")
    assert (nowhere.answer.outcome, nowhere.destination.outcome) == (Answer.FOUND, Answer.ABSENT)
    assert nowhere.grasps and not nowhere.places and "no green thing" in nowhere.answer.reply


def test_with_no_transform_or_too_small_a_gripper_it_keeps_the_mask_and_says_why(table):
    with table.node.using(transform_wait=0.2):
        lost = table.pick(PUT, target_frame="moon")
    with table.node.using(gripper_opening=0.04):
        narrow = table.pick(PUT)
    for pick, why in ((lost, "no transform to moon"), (narrow, "opens 40 mm")):
        assert pick.answer.instances[0].mask.data and not pick.grasps and why in pick.answer.reply
    assert not table.node.set(gripper_opening=85.0).successful


def test_an_id_picks_that_twin_from_another_side_and_never_the_other(table):
    table.show([RED, TWIN, BLUE])
    which = table.pick("the red thing")
    assert which.answer.outcome == Answer.AMBIGUOUS and not which.grasps
    twin = max(which.sightings.instances, key=lambda each: position(each.pose)[1]).id
    table.show([RED, TWIN, BLUE], THERE)
    pick = table.pick(PUT, sighting_id=twin)
    assert position(pick.grasps[0].pose) == pytest.approx(TWIN.centre, abs=0.025) and pick.places
    assert table.pick("pick it up").sightings.instances[0].id == twin
    table.show([RED, BLUE], THERE)
    gone = table.pick(sighting_id=twin)
    assert gone.answer.outcome == Answer.UNCERTAIN and not gone.grasps
    assert table.pick(sighting_id=999_999).answer.error_code == Answer.BAD_QUERY
    assert table.pick(" ").answer.error_code == Answer.BAD_QUERY


def test_the_planning_scene_keeps_ids_and_loses_what_is_gone(table):
    reason = "moveit_msgs is neither installed nor built from tests/moveit_msgs"
    kind = pytest.importorskip("moveit_msgs.msg", reason=reason).CollisionObject
    node, scene, changed = table.node, {}, []

    def apply(change):
        assert change.id  # MoveIt would remove everything
        scene[change.id] = change if change.operation == kind.ADD else None
        changed.append(change.id)

    listening = node.node.create_subscription(kind, "collision_object", apply, 100)
    node.meet("sesame")

    def after_a_pick(solids, pose):
        table.show(solids, pose)
        changed.clear()
        pick = table.pick("pick up the blue thing")
        node.until(lambda: changed[-1:] == [pick.support.id], 60)  # it is sent last
        return pick, {id_: each for id_, each in scene.items() if each}

    pick, first = after_a_pick([RED, TWIN, BLUE], HERE)
    _, second = after_a_pick([RED, BLUE], THERE)
    node.node.destroy_subscription(listening)
    own = f"{node.namespace[1:]}/sesame/object_{pick.sightings.instances[0].id}"
    assert first.keys() == {own, pick.support.id, *(each.id for each in pick.obstacles)}
    assert len(first) - len(second) == 1 and second.keys() < first.keys()
    [gone] = first.keys() - second.keys()
    assert second.keys() < first.keys() and position(first[gone]) == pytest.approx(
        TWIN.centre, abs=0.02
    )
    [shape], [offset] = first[own].primitives, first[own].primitive_poses
    assert (first[own].header.frame_id, shape.type) == ("map", shape.BOX)
    assert list(shape.dimensions) == pytest.approx(BLUE.size, abs=0.015)
    assert np.array_equal(to_pose(offset), np.eye(4))


@pytest.mark.usefixtures("_memory")
def test_an_mcp_client_searches_approaches_picks_and_looks(table):
    mcp, anyio = pytest.importorskip("mcp"), pytest.importorskip("anyio")
    arguments = ["-m", "sesame_ros", "mcp", "--node", f"{table.node.namespace}/sesame"]
    server = mcp.StdioServerParameters(command=sys.executable, args=arguments, env={**os.environ})

    async def errand():
        async with mcp.Client(server) as client:

            async def call(tool, **given):
                return json.loads((await client.call_tool(tool, given)).content[0].text)

            id_ = (await call("search", text="the red thing"))["instances"][0]["id"]
            poses = (await call("approach", id=id_, reach=None))["poses"]
            pick = await call("pick", id=id_, text=PUT)
            return (
                poses,
                pick,
                await call("describe_view"),
                await client.call_tool("approach", {"id": 77}),
            )

    poses, pick, view, unknown = table.run(anyio.run, errand)
    assert poses[0]["frame_id"] == "map" and poses[0]["position"][1] < -0.5
    assert pick["grasps"][0]["width"] > 0.05 and pick["places"]
    assert pick["destination"]["outcome"] == "FOUND"
    assert view["outcome"] == "REPLY"
    table.node.until(lambda: table.node.heard["answer"][-1].query == "what do you see?", 60)
    assert unknown.is_error and "77" in unknown.content[0].text


@pytest.mark.usefixtures("_memory")
def test_the_example_drives_to_a_remembered_object_and_picks_it(table):
    class Driven(Robot):
        def drive_to(self, pose):
            self.stand = to_pose(pose.pose)
            table.show([RED, BLUE], looking((*self.stand[:2, 3] + 0.1, 0.6), (0, 0, 0)))
            return True

        def take(self, pick):
            self.pick = pick
            return True

    robot = Driven()
    assert table.run(fetch, table.client, robot, PUT)
    ahead = robot.stand[:3, 3] + 0.7 * robot.stand[:3, 0]
    assert ahead[:2] == pytest.approx(RED.centre[:2], abs=0.02)
    assert robot.pick.sightings.instances[0].id in MEMORY_IDS and robot.pick.places
    assert position(robot.pick.grasps[0].pose) == pytest.approx(RED.centre, abs=0.025)


@pytest.mark.usefixtures("_memory")
def test_approach_heeds_the_costmap_and_says_where_to_look_next(table):
    client, run = table.client, table.run
    run(client.search, "the red thing")
    id_ = client.sightings.instances[0].id
    assert "reach must be" in run(client.approach, id_, reach=-1).error_msg
    costmap = table.node.node.create_publisher(OccupancyGrid, "global_costmap/costmap", LATCHED)

    def free_only(is_free):
        grid = OccupancyGrid(data=np.where(is_free, 0, 99).ravel().tolist())
        grid.header.frame_id, info = "map", grid.info
        info.resolution, info.height, info.width = 0.1, *is_free.shape
        info.origin.position.x, info.origin.position.y = -3.0, -2.0
        table.node.connect(costmap, "sesame_memory")
        table.node.deliver(costmap, grid)
        table.node.meet("sesame_memory")

    columns = np.indices((40, 60))[1]
    free_only(columns < 25)
    assert max(position(each)[0] for each in run(client.approach, id_).poses) < -0.5
    assert run(client.search, "the green thing").outcome == Answer.ABSENT
    assert max(position(each)[0] for each in run(client.approach).poses) <= -0.5
    free_only(columns < 0)
    blocked = run(client.approach, id_)
    table.node.node.destroy_publisher(costmap)
    assert not blocked.poses and "no free floor" in blocked.error_msg
