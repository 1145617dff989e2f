"""A camera that drops out, and clients that query, talk, search, track, cancel, garble and die.

.venv/bin/python benchmarks/soak.py --minutes 30

Each answer from the model is compared with what the same query got alone, before the load began.
The memory node is stopped with SIGINT half-way, and later killed. The exit status is 1 on a fault.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import shutil
import signal
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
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
from soak_memory import RestartedMemory

SMALL_CAMERA = Scenery((640, 480), 10.0)
_FAULTS = """never_answered answered_twice callers_left_waiting clients_that_failed exit_code
nodes_with_goals_left tracebacks other_than_alone other_outcome_than_alone
tracking_in_another_photo views_lost objects_lost""".split()


def key_of(answer: Answer, scenery: Scenery) -> tuple[int, str]:
    return scenery.photo_at(answer.header.stamp.sec), answer.query


def ask_alone(peer: Peer, scenery: Scenery) -> dict[tuple[int, str], Any]:
    service, answers = peer.node.create_client(Converse, "sesame/converse"), []
    peer.until(service.service_is_ready)
    for photo in tqdm(range(scenery.photos), "Asking alone"):
        frame = {"image": scenery.image(photo), **scenery.wall(photo)}
        answers += [peer.ask(text, **frame) for text in TEXTS]
        answers += clients.talk(peer, service, f"alone-{photo}", scenery.image(photo))
    return {key_of(answer, scenery): gist(answer) for answer in answers}


def notes(folder: Path, name: str) -> list[Any]:
    path = folder / name
    return [*map(json.loads, path.read_text().splitlines())] if path.exists() else []


def check_searches(peer: Peer, made: list[Any]) -> dict[str, int]:
    """Against the same search alone, afterwards: what the memory holds depends on when."""
    action = ActionClient(peer.node, Search, "sesame_memory/search")
    peer.until(action.server_is_ready)
    peer.pause(1)  # the node must discover this end too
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
    keep: Path | None = None,
    **parameters: Any,
) -> dict[str, Any]:
    """`pause` is a client's mean rest in seconds. `all_nodes` adds the memory and the tracker.

    `keep` is a folder for the nodes' logs, and the answers that differ from those given alone.
    """
    spawn, seeds = multiprocessing.get_context("spawn"), count()
    camera_on, stop = spawn.Event(), spawn.Value("b", 0, lock=False)  # a killed client keeps a lock
    epoch = spawn.Value("i", 0, lock=False)
    answers: list[Answer] = []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if keep:
            stack.callback(shutil.copytree, folder, keep, dirs_exist_ok=True)
        stack.callback((peer := Peer(NAMESPACE)).close)

        def launch(command: str, **given: Any) -> Any:
            node = start_node(NAMESPACE, folder / f"{command}.log", command=command, **given)
            stack.enter_context(node)
            stack.callback(node.terminate)
            return node

        nodes = {"node": launch("node", **parameters)}
        if all_nodes:
            remember = partial(launch, "memory", memory_file=folder / "room.memory", **parameters)
            room = RestartedMemory(peer, remember, epoch)
            nodes |= {"memory": room.process, "tracker": launch("tracker")}

        def start(target: Any, *arguments: Any) -> Any:
            (child := spawn.Process(target=target, args=arguments, daemon=True)).start()
            stack.callback(child.kill)
            return child

        roles: list[Callable[[], Any]] = [
            lambda: start(clients.run_asker, scenery, folder, next(seeds), stop, pause)
        ] * askers
        peer.wait_for_node(nodes["node"])
        alone = ask_alone(peer, scenery)
        camera_on.set()
        start(clients.run_camera, scenery, camera_on)
        restarts = {}
        if all_nodes:
            room.wait()
            peer.pause(scenery.photos * clients.SHOWN_SECONDS)  # so that the memory has seen all
            roles += [
                lambda: start(clients.run_searcher, folder, next(seeds), stop, pause, epoch),
                lambda: start(clients.run_follower, scenery, folder, stop, pause),
            ]
            restarts = {int(seconds * 0.5): signal.SIGINT, int(seconds * 0.75): signal.SIGKILL}
        health: dict[str, dict[str, str]] = {}

        def keep_health(message: DiagnosticArray) -> None:
            health.update({it.name: {v.key: v.value for v in it.values} for it in message.status})

        def nodes_with_goals() -> int:
            return sum(each["queue"] != "0" or bool(each["running"]) for each in health.values())

        peer.node.create_subscription(DiagnosticArray, "/diagnostics", keep_health, 10)
        peer.node.create_subscription(Answer, "sesame/answer", lambda it: answers.append(it), 1000)
        peer.pause(0.5)
        living, ended, cycle = [role() for role in roles], [], min(120, seconds)
        memory: dict[str, list[int]] = {name: [] for name in nodes}
        for second in tqdm(range(int(seconds)), "Soaking", unit="s", mininterval=10):
            peer.pause(1)
            if second in restarts:
                camera_on.set()
                room.restart(restarts[second])
                nodes["memory"] = room.process
            for name, node in nodes.items():
                if name != "memory" or not room.restarts:  # a new process would hide any growth
                    memory[name].append(psutil.Process(node.pid).memory_info().rss)
            (camera_on.clear if 0 <= second % cycle - cycle / 3 < 6 else camera_on.set)()
            for number, child in enumerate(living):
                if not child.is_alive():
                    ended.append(child)
                    living[number] = roles[number]()
        stop.value = 1
        camera_on.set()
        peer.until(lambda: not any(each.is_alive() for each in living), 4 * TIMEOUT)
        with suppress(TimeoutError):  # a killed client's goal ends once DDS misses the client
            peer.until(lambda: not nodes_with_goals(), TIMEOUT + 5)
        ids = notes(folder, "accepted")
        with suppress(TimeoutError):
            peer.until(lambda: set(ids) <= {each.id for each in answers}, TIMEOUT + 5)
        times, real = Counter(it.id for it in answers), [it for it in answers if not it.error_code]
        # Garbage has no answer to compare with, and nor has a "yes" whose request failed.
        failed = {it.id.removesuffix("/0") + "/1" for it in answers if it.error_code}
        checked = [it for it in real if key_of(it, scenery) in alone and it.id not in failed]
        for each in checked:
            if gist(each) != (meant := alone[key_of(each, scenery)]):
                clients.note(folder, "differences", [each.id, each.query, gist(each), meant])
        result = {
            "accepted": len(ids),
            "never_answered": sum(times[id_] == 0 for id_ in ids),
            "answered_twice": sum(number > 1 for number in times.values()),
            "callers_left_waiting": len(notes(folder, "lost")),
            "clients_that_failed": sum(
                it.exitcode not in (0, -signal.SIGKILL) for it in living + ended
            ),
            "clients_killed": Counter(notes(folder, "killed")),
            "nodes_with_goals_left": nodes_with_goals(),
            "tracebacks": sum(it.read_text().count("Traceback") for it in folder.glob("*.log")),
            "answers": len(answers),
            "outcomes": Counter(
                ErrorCode(it.error_code).name if it.error_code else Outcome(it.outcome).name
                for it in answers
            ),
            "checked": len(checked),
            "checked_turns": sum("/" in each.id for each in checked),
            "other_than_alone": len(notes(folder, "differences")),
            "works_afterwards": peer.ask("the cup").outcome != Answer.ERROR,
            "memory": {name: growth(sizes) for name, sizes in memory.items()},
        }
        if all_nodes:
            result["searches"] = check_searches(peer, notes(folder, "searches"))
            result["tracks"] = check_tracks(notes(folder, "tracks"))
            result["restarts"] = room.restarts
        watched = {name: psutil.Process(node.pid) for name, node in nodes.items()}
        for wait in (min(20, seconds / 10), 0):  # the first reading only starts the count
            result["idle_cpu_percent"] = {name: it.cpu_percent() for name, it in watched.items()}
            peer.pause(wait)
    return result | {"exit_code": max(abs(node.returncode) for node in nodes.values())}


def faults(result: dict[str, Any]) -> list[str]:
    """The counts in a result that should be zero, and are not."""
    parts = [
        result,
        result.get("searches", {}),
        result.get("tracks", {}),
        *result.get("restarts", []),
    ]
    found = [name for part in parts for name in _FAULTS if part.get(name)]
    return found + ["works_afterwards"] * (not result["works_afterwards"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--model", default="small")
    parser.add_argument("--askers", type=int, default=4)
    parser.add_argument("--pause", type=float, default=8.0, help="a client's mean rest, in seconds")
    parser.add_argument("--size", type=int, nargs=2, default=SMALL_CAMERA.size)
    parser.add_argument("--rate", type=float, default=SMALL_CAMERA.rate)
    parser.add_argument("--keep", type=Path, help="a folder for the logs")
    args = parser.parse_args()
    isolate()
    camera = Scenery((args.size[0], args.size[1]), args.rate)
    result = soak(
        60 * args.minutes, args.askers, args.pause, camera, True, args.keep, model=args.model
    )
    print(json.dumps(result | {"faults": faults(result)}, indent=2))
    raise SystemExit(bool(faults(result)))
