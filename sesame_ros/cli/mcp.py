"""Serve a running node to an LLM planner, by the Model Context Protocol on stdin and stdout."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from sesame_ros.errors import SesameError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--node", default="/sesame", help="the node's name, such as /left/sesame")


def run(args: Namespace) -> None:
    try:
        from sesame_ros.node.mcp_server import serve
    except ImportError as error:
        raise SesameError(
            f"it needs ROS 2, the built messages, and the extra `mcp` ({error}): "
            "source the workspace, and pip install 'mcp>=2'"
        ) from error
    serve(args.node)
