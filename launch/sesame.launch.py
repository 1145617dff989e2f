"""Start the sesame node: ros2 launch sesame_ros sesame.launch.py image_topic:=/camera/image_raw"""

from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(__file__).parents[1] / "config"
# These override params_file, but only when they are given.
TEXT_PARAMETERS = {
    "model": "auto, small, sesame-small, sesame-7b, chain-7b, a folder, a hub id or a preset",
    "device": "auto, cpu, cuda or cuda:N",
    "sam_backend": "torch or tensorrt",
    "quantize": "none, 8bit or 4bit",
    "tower": "a release's CLIP tower, if not the one that its config names",
}
FLAG_PARAMETERS = {
    "use_sim_time": "follow /clock",
    "look_ahead": "encode the newest frame while idle",
    "whole_frame": "show a release's LMM the whole frame, not its centre square",
    "autostart": "false leaves the lifecycle to a manager",
}
ARGUMENTS = {
    "image_topic": ("image", "the camera's sensor_msgs/Image"),
    "compressed": ("false", "read image_topic/compressed instead"),
    "depth_topic": ("depth", "depth that is aligned to the image"),
    "camera_info_topic": ("camera_info", "the image's intrinsics"),
    "namespace": ("", "for a second camera"),
    "params_file": (str(CONFIG / "sesame.yaml"), "the node's parameters"),
    "rviz": ("false", "also start RViz"),
}


def _nodes(context: Any) -> list[Node]:
    given = {
        name: value.strip()
        for name, value in context.launch_configurations.items()
        if isinstance(value, str)
    }

    def flag(name: str) -> bool:
        if given[name].lower() not in ("true", "false", "1", "0"):
            raise ValueError(f"{name} must be true or false, not {given[name]!r}")
        return given[name].lower() in ("true", "1")

    # launch_ros would only warn, and start with the defaults.
    if not (params_file := Path(given["params_file"]).expanduser()).is_file():
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    overrides = {
        **{
            name: ParameterValue(given[name], value_type=str)
            for name in TEXT_PARAMETERS
            if given[name]
        },
        **{name: flag(name) for name in FLAG_PARAMETERS if given[name]},
    }
    # A camera usually offers both forms, so the other one is pointed at a name that nothing uses.
    image, unused = given["image_topic"], "~/unused_image"
    compressed = f"{image.removesuffix('/compressed')}/compressed"
    use_compressed = flag("compressed") or image == compressed
    nodes = [
        Node(
            package="sesame_ros",
            executable="sesame",
            arguments=["node"],
            namespace=given["namespace"],
            parameters=[str(params_file), *filter(None, [overrides])],
            remappings=[
                ("image", unused if use_compressed else image),
                ("image/compressed", compressed if use_compressed else f"{unused}/compressed"),
                ("depth", given["depth_topic"]),
                ("camera_info", given["camera_info_topic"]),
            ],
            output="screen",
            on_exit=Shutdown(),
        )
    ]
    if flag("rviz"):
        nodes.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=given["namespace"],
                arguments=["-d", str(CONFIG / "sesame.rviz")],
                parameters=[{"use_sim_time": overrides.get("use_sim_time", False)}],
            )
        )
    return nodes


def generate_launch_description() -> LaunchDescription:
    optional = {name: ("", about) for name, about in (TEXT_PARAMETERS | FLAG_PARAMETERS).items()}
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=about)
        for name, (default, about) in (optional | ARGUMENTS).items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_nodes)])
