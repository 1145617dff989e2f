"""Times new frames beside another checkout of this project, such as a release's, in one run.

The two take turns at each frame: first on an idle machine, then with one core kept busy.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median

from tqdm import trange

HERE = Path(__file__).parents[1]


def serve() -> None:
    """Answers a frame for each line that it reads, and prints the seconds taken."""
    from sesame_ros import load
    from sesame_ros.vision.samples import PHOTOS

    engine = load("small")
    turns = [(photo.read(), [*photo.true, *photo.false][at]) for at in range(4) for photo in PHOTOS]
    for line in sys.stdin:
        image, text = turns[int(line) % len(turns)]
        engine.forget_phrases()
        start = time.perf_counter()
        answer = engine.ask(engine.observe(image), text)
        if answer.error_msg:
            sys.exit(answer.error_msg)
        print(time.perf_counter() - start, flush=True)


def seconds(server: subprocess.Popen[str], frame: int) -> float:
    assert server.stdin and server.stdout
    print(frame, file=server.stdin, flush=True)
    return float(server.stdout.readline())


def report(title: str, servers: list[subprocess.Popen[str]], frames: int) -> None:
    turns = trange(frames, desc=title, leave=False)
    theirs, ours = zip(*([seconds(it, frame) for it in servers] for frame in turns), strict=True)
    for name, middle in (("median", median), ("mean", mean)):
        before, now = middle(theirs), middle(ours)
        ratio = f"{before / now:.2f} times as fast"
        print(f"{title}, {name}: {before:.2f} s there, {now:.2f} s here, {ratio}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--frames", type=int, default=24)
    args = parser.parse_args()
    if not (args.checkout / "sesame_ros").is_dir():
        parser.error(f"{args.checkout} holds no sesame_ros")
    with ExitStack() as stack:
        servers = [
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-c", "from against import serve; serve()"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                    cwd=folder,
                    env=os.environ | {"PYTHONPATH": f"{folder}:{HERE / 'benchmarks'}"},
                )
            )
            for folder in (args.checkout.resolve(), HERE)
        ]
        for server in servers:  # the first use of each network costs more
            for frame in range(12):
                seconds(server, frame)
        report("Idle", servers, args.frames)
        busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
        stack.callback(busy.kill)
        report("One core busy", servers, args.frames)


if __name__ == "__main__":
    main()
