"""The whole errand: search the memory, drive to the object, confirm, and pick it up.

    python3 fetch.py "bring me the red mug"

It needs the node and the memory (`memory:=true`). `Robot` only prints what it would do: put
Nav2's NavigateToPose and your MoveIt calls in its methods.
"""

import sys

from geometry_msgs.msg import PoseStamped

from sesame_ros.action import Pick
from sesame_ros.msg import Answer
from sesame_ros.node.client import SesameClient

MAX_LOOKS = 5


class Robot:
    def drive_to(self, pose: PoseStamped) -> bool:
        at = pose.pose.position
        print(f"Drive to ({at.x:.2f}, {at.y:.2f}) in {pose.header.frame_id}")
        return True

    def take(self, pick: Pick.Result) -> bool:
        """Try `pick.grasps` in order, and then `pick.places` if there are any."""
        grasp = pick.grasps[0].pose
        at = grasp.pose.position
        print(f"Grasp at ({at.x:.2f}, {at.y:.2f}, {at.z:.2f}) in {grasp.header.frame_id}")
        return True

    def say(self, words: str) -> None:
        print(words)

    def confirm(self, question: str) -> bool:
        return input(f"{question} ").strip().lower().startswith("y")


def locate(client: SesameClient, robot: Robot, command: str) -> int:
    """The object's id in the memory; 0 if it is nowhere to be found."""
    for _ in range(MAX_LOOKS):
        answer = client.search(command)
        if answer.outcome == Answer.FOUND:
            return client.sightings.instances[0].id
        if answer.alternatives and robot.confirm(answer.reply):
            return client.sightings.alternatives[0].id
        is_worth_a_look = answer.outcome in (Answer.ABSENT, Answer.UNCERTAIN)
        if not (is_worth_a_look and any(map(robot.drive_to, client.approach().poses))):
            break
    robot.say(answer.reply or answer.error_msg)
    return 0


def fetch(client: SesameClient, robot: Robot, command: str) -> bool:
    if not (id_ := locate(client, robot, command)):
        return False
    approach = client.approach(id_)
    if not any(map(robot.drive_to, approach.poses)):  # each in turn, until one is reached
        robot.say(approach.error_msg or "I cannot get there.")
        return False
    # Only a frame taken after the robot has stopped will do.
    stopped = client.node.get_clock().now().to_msg()
    frame = approach.poses[0].header.frame_id
    pick = client.pick(command, sighting_id=id_, not_before=stopped, target_frame=frame)
    robot.say(pick.answer.reply or pick.answer.error_msg)
    # With nowhere to put it, it is better left where it is.
    is_possible = bool(pick.grasps) and (bool(pick.places) or not pick.has_destination)
    return is_possible and robot.take(pick)


if __name__ == "__main__":
    with SesameClient() as sesame:
        sys.exit(not fetch(sesame, Robot(), " ".join(sys.argv[1:])))
