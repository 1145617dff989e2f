"""From a sentence to a grasp target: ask, hear a correction, confirm it, and get a pose.

python3 bring_me.py "bring me the red mug"
"""

import sys
from collections.abc import Callable

from geometry_msgs.msg import PoseStamped

from sesame_ros.msg import Answer
from sesame_ros.node.client import SesameClient


def grasp_target(
    client: SesameClient, command: str, confirm: Callable[[str], bool]
) -> PoseStamped | None:
    def look(text: str) -> Answer:
        # Only a frame taken from now on will do: the robot, or the person, may just have moved.
        return client.find(text, not_before=client.node.get_clock().now().to_msg())

    answer = look(command)
    if answer.alternatives:
        if not confirm(answer.reply):
            return None
        answer = look(answer.alternatives[0].label)
    print(answer.reply or answer.error_msg)
    if answer.outcome != Answer.FOUND:
        return None
    if not answer.instances[0].has_3d:
        print(*answer.warnings, sep="\n")
        return None
    # In the camera's frame at the time of capture: transform it with tf2 at that stamp.
    return PoseStamped(header=answer.header, pose=answer.instances[0].pose)


def ask_the_user(question: str) -> bool:
    return input(f"{question} [y/n] ").strip().lower().startswith("y")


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
