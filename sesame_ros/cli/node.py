"""Run the ROS 2 node. Parameters and remappings follow --ros-args."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from importlib import import_module

from sesame_ros.errors import SesameError


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "sesame node [--ros-args -p model:=small -r image:=/camera/image_raw ...]"


def run(args: Namespace) -> None:
    run_node("sesame_ros.node.finder.node", "FinderNode", args.ros_args)


def run_node(module: str, name: str, ros_args: list[str]) -> None:
    # Threads that spin between operations would starve the executor on a small board.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    try:
        from sesame_ros.node.common.main import main

        kind = getattr(import_module(module), name)
    except ImportError as error:
        raise SesameError(
            f"the node needs ROS 2 and the built messages ({error}): "
            "source a workspace where colcon built sesame_ros, or run `make setup`"
        ) from error
    main(ros_args, kind)
