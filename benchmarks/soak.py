"""A camera that drops out, and clients that query, talk, search, track, cancel, garble and die.

.venv/bin/python benchmarks/soak.py --minutes 20

Each answer from the model is compared with what the same query got alone, before the load began.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil
from rclpy.action import ActionClient
from tqdm import tqdm

import soak_clients as clients
from rig import Peer, isolate, start_node
from sesame_ros.action import Search
from sesame_ros.answer import Outcome
from sesame_ros.errors import ErrorCode
from sesame_ros.msg import Answer
from sesame_ros.srv import Converse
from soak_clients import NAMESPACE, TEXTS, TIMEOUT, Scenery, gist

SMALL_CAMERA = Scenery((640, 480), 10.0)


def key_of(answer: Answer, scenery: Scenery) -> tuple[int, str]:
    return scenery.photo_at(answer.header.stamp.sec), answer.query


def ask_alone(peer: Peer, scenery: Scenery) -> dict[tuple[int, str], Any]:
    service, answers = peer.node.create_client(Converse, "sesame/converse"), []
    peer.until(service.service_is_ready)
    for photo in tqdm(range(scenery.photos), "Asking alone"):
        answers += [peer.ask(text, image=scenery.image(photo)) for text in TEXTS]
        answers += clients.talk(peer, service, f"alone-{photo}", scenery.image(photo))
    return {key_of(answer, scenery): gist(answer) for answer in answers}


def notes(folder: Path, name: str) -> list[Any]:
    path = folder / name
    return [*map(json.loads, path.read_text().splitlines())] if path.exists() else []


def check_searches(peer: Peer, made: list[Any]) -> dict[str, int]:
    """Against the same search alone, afterwards: what the memory holds depends on when."""
    action = ActionClient(peer.node, Search, "sesame_memory/search")
    peer.until(action.server_is_ready)
    real = [(text, seen) for text, error, seen in made if not error]
    alone = {text: gist(clients.search(peer, action, text)) for text in dict(real)}
    action.destroy()
    return {
        "made": len(made),
        "real": len(real),
        "other_outcome_than_alone": sum(seen[0] != alone[text][0] for text, seen in real),
    }


def check_tracks(made: list[Any]) -> dict[str, Any]:
    errors, *counts = np.reshape(made, (-1, 4)).T
    totals = zip(("updates", "tracking", "tracking_in_another_photo"), counts, strict=True)
    ends = Counter(ErrorCode(code).name for code in errors)
    return {"goals": len(made), "errors": ends, **{name: int(it.sum()) for name, it in totals}}


def growth(memory: list[int]) -> dict[str, float]:
    tenths = np.array_split(memory, 10)  # the first is left out: buffers grow to the frame's size
    change = 100 * float(median(tenths[-1]) / median(tenths[1]) - 1)
    return {"peak_mb": max(memory) // 10**6, "growth_percent": round(change, 2)}


def soak(
    seconds: float,
    askers: int = 4,
    pause: float = 8.0,
    scenery: Scenery = SMALL_CAMERA,
    all_nodes: bool = True,
    **parameters: Any,
) -> dict[str, Any]:
    """`pause` is a client's mean rest in seconds. `all_nodes` adds the memory and the tracker."""
    spawn, seeds = multiprocessing.get_context("spawn"), count()
    camera_on, stop = spawn.Event(), spawn.Value("b", 0, lock=False)  # a killed client keeps a lock
    answers: list[Answer] = []
    with ExitStack() as stack:
        folder, nodes = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        for command in ("node", "memory", "tracker")[: 3 if all_nodes else 1]:
            given = {} if command == "tracker" else parameters
            nodes[command] = stack.enter_context(start_node(NAMESPACE, command=command, **given))
            stack.callback(nodes[command].terminate)
        stack.callback((peer := Peer(NAMESPACE)).close)

        def start(target: Any, *arguments: Any) -> Any:
            (child := spawn.Process(target=target, args=arguments, daemon=True)).start()
            stack.callback(child.kill)
            return child

        def start_asker() -> Any:
            return start(clients.run_asker, scenery, folder, next(seeds), stop, pause)

        peer.wait_for_node(nodes["node"])
        alone = ask_alone(peer, scenery)
        camera_on.set()
        start(clients.run_camera, scenery, camera_on)
        others = []
        if all_nodes:
            peer.pause(scenery.photos * clients.SHOWN_SECONDS)  # so that the memory has seen all
            others.append(start(clients.run_searcher, folder, stop, pause))
            others.append(start(clients.run_follower, scenery, folder, stop, pause))
        peer.node.create_subscription(Answer, "sesame/answer", lambda it: answers.append(it), 1000)
        peer.pause(0.5)
        living, cycle = [start_asker() for _ in range(askers)], min(120, seconds)
        memory: dict[str, list[int]] = {name: [] for name in nodes}
        for second in tqdm(range(int(seconds)), "Soaking", unit="s", mininterval=10):
            peer.pause(1)
            for name, node in nodes.items():
                memory[name].append(psutil.Process(node.pid).memory_info().rss)
            (camera_on.clear if 0 <= second % cycle - cycle / 2 < 6 else camera_on.set)()
            living = [each if each.is_alive() else start_asker() for each in living]
        stop.value = 1
        camera_on.set()
        peer.until(lambda: not any(each.is_alive() for each in living + others), 4 * TIMEOUT)
        ids = notes(folder, "accepted")
        with suppress(TimeoutError):
            peer.until(lambda: set(ids) <= {each.id for each in answers}, TIMEOUT + 5)
        times, real = Counter(it.id for it in answers), [it for it in answers if not it.error_code]
        # Garbage has no answer to compare with, and nor has a "yes" whose request failed.
        failed = {it.id.removesuffix("/0") + "/1" for it in answers if it.error_code}
        checked = [it for it in real if key_of(it, scenery) in alone and it.id not in failed]
        result = {
            "accepted": len(ids),
            "never_answered": sum(times[id_] == 0 for id_ in ids),
            "answered_twice": sum(number > 1 for number in times.values()),
            "callers_left_waiting": len(notes(folder, "lost")),
            "clients_that_failed": sum(bool(each.exitcode) for each in others),
            "answers": len(answers),
            "outcomes": Counter(
                ErrorCode(it.error_code).name if it.error_code else Outcome(it.outcome).name
                for it in answers
            ),
            "checked": len(checked),
            "checked_turns": sum("/" in each.id for each in checked),
            "other_than_alone": sum(gist(it) != alone[key_of(it, scenery)] for it in checked),
            "askers_started": next(seeds),
            "works_afterwards": peer.ask("the cup").outcome != Answer.ERROR,
            "memory": {name: growth(sizes) for name, sizes in memory.items()},
        }
        if all_nodes:
            result["searches"] = check_searches(peer, notes(folder, "searches"))
            result["tracks"] = check_tracks(notes(folder, "tracks"))
        watched = {name: psutil.Process(node.pid) for name, node in nodes.items()}
        for wait in (min(20, seconds / 10), 0):  # the first reading only starts the count
            result["idle_cpu_percent"] = {name: it.cpu_percent() for name, it in watched.items()}
            peer.pause(wait)
    return result | {"exit_code": max(abs(node.returncode) for node in nodes.values())}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--model", default="small")
    parser.add_argument("--askers", type=int, default=4)
    parser.add_argument("--pause", type=float, default=8.0, help="a client's mean rest, in seconds")
    parser.add_argument("--size", type=int, nargs=2, default=SMALL_CAMERA.size)
    parser.add_argument("--rate", type=float, default=SMALL_CAMERA.rate)
    args = parser.parse_args()
    isolate()
    camera = Scenery((args.size[0], args.size[1]), args.rate)
    print(
        json.dumps(
            soak(60 * args.minutes, args.askers, args.pause, camera, model=args.model), indent=2
        )
    )
