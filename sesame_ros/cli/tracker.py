"""Run the ROS 2 node that tracks objects. Parameters and remappings follow --ros-args."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from sesame_ros.cli.node import run_node


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "sesame tracker [--ros-args -p target_frame:=map -r image:=/camera/image_raw ...]"
    )


def run(args: Namespace) -> None:
    run_node("sesame_ros.node.tracker.node", "TrackerNode", args.ros_args)
