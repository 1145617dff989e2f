"""Words to a lifted and placed object, in a closed loop over seeded MuJoCo scenes.

    python benchmarks/picking.py --scans YCB_FOLDER --out picking.jsonl

The model gets what `sesame pick` gets: a picture, noisy depth and the lens, with no gravity. Each
scene has one true request and one for a thing that is not in it. A run carries on from `--out`.
"""

from __future__ import annotations

import argparse
import json
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

sys.path.append(str(Path(__file__).parents[1] / "examples"))

from sesame_ros import Answer, Depth, Instance, Intrinsics, Outcome, load
from sesame_ros.cli.flags import add_model_flags, model_options, positive
from sesame_ros.picking.gripper import Gripper
from sesame_ros.picking.picker import plan_for
from sesame_ros.picking.plan import Destination, Plan, plan_pick
from sesame_ros.vision.geometry import locate
from sesame_ros.vision.masks import mask_iou
from sesame_ros.vision.poses import pose_of
from simulator.camera import FOCAL, HEIGHT, WIDTH, Frame, K
from simulator.scenes import Layout, random_layout
from simulator.things import Thing, scanned, shapes
from simulator.trial import Result, carry_out, lifts_anything
from simulator.world import World

LENS = Intrinsics.of(FOCAL, FOCAL, K[0, 2], K[1, 2], WIDTH, HEIGHT)
WORDS = {"on": "on", "in": "in", "near": "next to"}
Ask = Callable[[str], tuple[Answer, Plan, float]]


@dataclass
class Task:
    layout: Layout
    thing: str
    relation: str
    anchor: str
    absent: str
    is_cluttered: bool

    def words(self, thing: str) -> str:
        return f"put the {thing} {WORDS[self.relation]} the {self.anchor}"


def task_of(seed: int, things: dict[str, Thing]) -> Task:
    """Each kind is asked for in turn, once alone and once among four close neighbours."""
    rng, is_cluttered = np.random.default_rng(seed), bool(seed % 2)
    thing = list(things)[seed // 2 % len(things)]
    is_small = np.ptp(np.vstack(things[thing].hulls), axis=0).max() < 0.11
    if thing == "plate":
        relation, anchor = "near", "bowl"
    else:
        relation, anchor = ("in", "bowl") if is_small and rng.random() < 0.5 else ("on", "plate")
    absent, *rest = rng.permutation([it for it in things if it not in (thing, anchor, "plate")])
    apart, close = ([], rest[:4]) if is_cluttered else (rest[:1], [])
    layout = random_layout(
        rng, things[thing], [things[it] for it in (anchor, *apart)], [things[it] for it in close]
    )
    return Task(layout, thing, relation, anchor, str(absent), is_cluttered)


def by_the_model(engine: Any, task: Task, frame: Frame, depth: Depth) -> Ask:
    scene = engine.observe(frame.image, depth)

    def ask(thing: str) -> tuple[Answer, Plan, float]:
        answer, start = engine.ask(scene, task.words(thing)), time.process_time()
        return answer, plan_for(engine, scene, answer), time.process_time() - start

    return ask


def by_true_masks(task: Task, frame: Frame, depth: Depth) -> Ask:
    def seen(name: str) -> Answer:
        if name not in frame.masks or frame.masks[name].sum() < 200:
            return Answer(Outcome.ABSENT)
        answer = Answer(Outcome.FOUND, instances=[Instance(name, 1.0, frame.masks[name])])
        locate(answer, depth.metres, depth.camera)
        return answer

    def ask(thing: str) -> tuple[Answer, Plan, float]:
        answer = seen(thing)
        answer.destination = there = seen(task.anchor)
        if not answer.instances:
            return answer, Plan(), 0.0
        destination = Destination(task.relation, there.instances[0]) if there.instances else None
        start = time.process_time()
        plan = plan_pick(depth, answer.instances[0], Gripper(), destination=destination)
        return answer, plan, time.process_time() - start

    return ask


def run_scene(seed: int, things: dict[str, Thing], engine: Any) -> dict[str, Any]:
    task = task_of(seed, things)
    frame, camera = World(task.layout).photograph(np.random.default_rng(seed)), task.layout.camera
    depth = Depth(frame.depth / np.float32(1000), LENS)
    ask = by_the_model(engine, task, frame, depth) if engine else by_true_masks(task, frame, depth)

    answer, plan, seconds = ask(task.thing)
    result, there = Result(), answer.destination
    if plan.grasps and (box := answer.instances[0].box3d):
        here = camera @ pose_of(box.centre, box.orientation)
        motion = camera @ plan.places[0] @ np.linalg.inv(here) if plan.places else None
        world, grasp = World(task.layout, looks=False), camera @ plan.grasps[0].pose
        result = carry_out(world, task.thing, grasp, motion, task.relation, task.anchor)
    false_grasps = ask(task.absent)[1].grasps
    return {
        "seed": seed,
        "text": task.words(task.thing),
        "cluttered": task.is_cluttered,
        "found": answer.outcome is Outcome.FOUND,
        "right_mask": answer.outcome is Outcome.FOUND
        and mask_iou(answer.mask, frame.masks[task.thing]) > 0.5,
        "destination_found": bool(there and there.outcome is Outcome.FOUND),
        **asdict(result),
        "warnings": answer.warnings,
        "seconds": seconds,
        "absent": task.absent,
        "false_pick": bool(false_grasps)
        and lifts_anything(World(task.layout, looks=False), camera @ false_grasps[0].pose),
    }


def report(rows: list[dict[str, Any]]) -> None:
    def shares(name: str, key: str, *given: str) -> None:
        cells = []
        for is_cluttered in (False, True):
            among = [it for it in rows if it["cluttered"] == is_cluttered]
            among = [it for it in among if all(it[each] for each in given)]
            hits = sum(bool(it[key]) for it in among)
            cells.append(f"{hits / max(len(among), 1):.0%} ({hits} of {len(among)})")
        print(f"| {name} | {' | '.join(cells)} |")

    print("| | No clutter | Clutter |\n|---|---|---|")
    shares("The object is FOUND", "found")
    shares("Of those: the mask is of that object", "right_mask", "found")
    shares("Of those: lifted with the first grasp", "lifted", "found")
    shares("Of those: ends at the destination", "placed", "found")
    shares("The same, if the destination is FOUND too", "placed", "found", "destination_found")
    shares("Of those: something else moves by over 2 cm", "disturbed", "found")
    shares("Anything is picked up for a false request", "false_pick")
    if seconds := [it["seconds"] for it in rows if it["found"]]:
        median, slow = np.percentile(seconds, [50, 95])
        print(
            f"Planning takes {median:.2f} s of processor time, and {slow:.2f} s at the 95th centile"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--scans", type=Path, help="scanned YCB objects; default: simple shapes")
    parser.add_argument("--scenes", type=positive, default=120)
    parser.add_argument("--true-masks", action="store_true", help="measure the geometry alone")
    parser.add_argument("--out", type=Path, required=True, help="a line of JSON for each scene")
    add_model_flags(parser)
    args = parser.parse_args()
    things = scanned(args.scans) if args.scans else shapes()
    if not {"plate", "bowl"} <= things.keys():
        parser.error(f"{args.scans} has no plate.xml and bowl.xml")
    engine = None if args.true_masks else load(model_options(args))
    with args.out.open("a+") as out:
        out.seek(0)
        rows = [json.loads(line) for line in out][: args.scenes]
        for seed in tqdm(range(len(rows), args.scenes), unit="scene"):
            rows.append(run_scene(seed, things, engine))
            print(json.dumps(rows[-1]), file=out, flush=True)
    report(rows)


if __name__ == "__main__":
    main()
