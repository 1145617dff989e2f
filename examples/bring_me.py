"""From a sentence to a grasp target: ask, answer the robot's questions, and get a pose.

python3 bring_me.py "bring me the red mug"
"""

import sys
from collections.abc import Callable

from geometry_msgs.msg import PoseStamped

from sesame_ros.msg import Answer
from sesame_ros.node.client import SesameClient

MAX_TURNS = 5


def grasp_target(
    client: SesameClient, command: str, confirm: Callable[[str], str | bool]
) -> PoseStamped | None:
    """`confirm` puts the robot's reply to the person, and returns their words, or yes or no."""
    for _ in range(MAX_TURNS):
        # Only a frame taken from now on will do: the robot, or the person, may just have moved.
        # Where the camera's stamps are on another clock, the node goes by when frames arrive.
        answer = client.converse(command, not_before=client.node.get_clock().now().to_msg())
        if not (answer.alternatives or answer.outcome == Answer.AMBIGUOUS):
            break
        if not (said := confirm(answer.reply)):
            return None
        command = "yes" if said is True else said
    print(answer.reply or answer.error_msg)
    if answer.outcome != Answer.FOUND:
        return None
    sighting = client.sightings.instances[0]
    if not sighting.located:
        print(*answer.warnings, sep="\n")
        return None
    return sighting.pose  # in the camera's frame at the time of capture


def ask_the_user(question: str) -> str:
    return input(f"{question} ").strip()


def main() -> int:
    with SesameClient() as client:
        target = grasp_target(client, " ".join(sys.argv[1:]), ask_the_user)
    if target is None:
        return 1
    at = target.pose.position
    print(f"Grasp at ({at.x:.2f}, {at.y:.2f}, {at.z:.2f}) m in {target.header.frame_id}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
