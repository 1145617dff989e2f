"""Run the ROS 2 node. Parameters and remappings follow --ros-args."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from sesame_ros.errors import SesameError

MAX_CAMERAS = 16


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "sesame node [--cameras NAME ...] [--memory [SETTING ...]] "
        "[--ros-args -p model:=small -r image:=/camera/image_raw ...]"
    )
    parser.add_argument(
        "--cameras",
        nargs="+",
        default=[],
        metavar="NAME",
        help="serve each as NAME/sesame, from NAME/image, with one copy of the model",
    )
    parser.add_argument(
        "--memory",
        nargs="*",
        metavar="SETTING",
        help="also run the memory of the first camera's views, on the same model. "
        "A SETTING is a parameter file or a NAME:=VALUE for the memory alone.",
    )


def run(args: Namespace) -> None:
    cameras = [name for given in args.cameras for name in given.replace(",", " ").split()]
    _check_names(cameras)
    run_node("sesame_ros.node.together", "nodes", args.ros_args, cameras, args.memory)


def _check_names(cameras: Sequence[str]) -> None:
    if len(cameras) > MAX_CAMERAS:
        raise SesameError(f"there are {len(cameras)} cameras, and the limit is {MAX_CAMERAS}")
    for name in cameras:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise SesameError(
                f"the camera's name {name!r} is no ROS name: use letters, digits and _, "
                "and start with a letter"
            )
        if cameras.count(name) > 1:
            raise SesameError(f"the camera {name!r} is named twice")


def run_node(module: str, name: str, ros_args: list[str], *arguments: Any) -> None:
    """`name` in `module` makes a node, or a list of them, from `arguments`."""
    # Threads that spin between operations would starve the executor on a small board.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    try:
        from sesame_ros.node.common.main import main

        make = getattr(import_module(module), name)
    except ImportError as error:
        raise SesameError(
            f"the node needs ROS 2 and the built messages ({error}): "
            "source a workspace where colcon built sesame_ros, or run `make setup`"
        ) from error
    main(ros_args, lambda: made if isinstance(made := make(*arguments), list) else [made])
