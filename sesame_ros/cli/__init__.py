"""The `sesame` command. Each file adds its flags and imports the heavy modules only when run."""

from __future__ import annotations

import argparse
import logging
import sys
from collections.abc import Sequence

from sesame_ros import __version__
from sesame_ros.cli import (
    ask,
    bag,
    bench,
    chat,
    data,
    doctor,
    evaluate,
    export,
    mcp,
    memory,
    merge,
    node,
    pick,
    search,
    teach,
    track,
    tracker,
    train,
)
from sesame_ros.errors import SesameError

COMMANDS = {
    "ask": ask,
    "chat": chat,
    "pick": pick,
    "search": search,
    "track": track,
    "teach": teach,
    "node": node,
    "memory": memory,
    "tracker": tracker,
    "mcp": mcp,
    "eval": evaluate,
    "bag": bag,
    "train": train,
    "merge": merge,
    "data": data,
    "export": export,
    "bench": bench,
    "doctor": doctor,
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="sesame", description="See, say and segment.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    is_node = argv[:1] in (["node"], ["memory"], ["tracker"])
    ours = argv.index("--ros-args") if is_node and "--ros-args" in argv else len(argv)
    args = parser.parse_args(argv[:ours])
    args.ros_args = argv[ours:]
    logging.basicConfig(format="%(message)s")
    for package in ("sesame_ros", "sesame_training"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        return COMMANDS[args.command].run(args) or 0
    except (SesameError, OSError, UnicodeError) as error:
        print(f"sesame {args.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
