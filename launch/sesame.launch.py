"""Start the sesame node: ros2 launch sesame_ros sesame.launch.py image_topic:=/camera/image_raw"""

from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from sesame_ros.node import launching

CONFIG = Path(__file__).parents[1] / "config"


def _sesame(context: Any, command: str, arguments: list[str]) -> Node:
    given = context.launch_configurations
    overrides = launching.overrides(given, command)
    # Typed, or launch would read a folder named 2024 as a number.
    typed = {name: ParameterValue(v, value_type=type(v)) for name, v in overrides.items()}
    return Node(
        package="sesame_ros",
        executable="sesame",
        arguments=arguments,
        namespace=(launching.namespace if command == "node" else launching.first_camera)(given),
        parameters=[str(launching.files(given)[command]), *filter(None, [typed])],
        remappings=launching.remappings(given),
        additional_env=launching.environment(context.environment, CONFIG),
        output="screen",
        sigkill_timeout="60",  # a large memory takes a while to save
        on_exit=Shutdown() if command == "node" else None,
    )


def _nodes(context: Any) -> list[Node]:
    given = context.launch_configurations
    overrides, namespace = launching.overrides(given), launching.first_camera(given)
    nodes = [_sesame(context, *each) for each in launching.commands(given).items()]
    if launching.flag(given, "rviz"):
        nodes.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=namespace,
                arguments=["-d", str(CONFIG / "sesame.rviz")],
                remappings=launching.tf_remappings(given),
                parameters=[{"use_sim_time": overrides.get("use_sim_time", False)}],
            )
        )
    return nodes


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=about)
        for name, (default, about) in launching.arguments(CONFIG).items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_nodes)])
