"""The real node and model, where a query's id can hold the model up or make it fail.

A frame from `blobs.table` is answered by that engine, so conversations need no second node.
"""

import sys
import time

import torch

import blobs
from sesame_ros.answer import Outcome
from sesame_ros.cli import main
from sesame_ros.engines.sesame import SesameEngine

answer, encode = SesameEngine._answer, SesameEngine._encode


def answer_with_faults(self, scene, query, request, progress):
    fault, _, seconds = query.id.partition(" ")
    if fault == "slow":
        progress.enter("encode")
        end = time.monotonic() + float(seconds)
        while time.monotonic() < end:
            progress.check()
            time.sleep(0.005)
    elif fault == "stuck":
        progress.enter("encode")
        time.sleep(float(seconds))
    elif fault == "memory":
        torch.empty(2**46)
    elif fault == "shapes":
        torch.ones(2, 3) @ torch.ones(2, 3)
    if scene.image.shape[:2] == blobs.SIZE:
        found = blobs.look_for(
            scene.image, "the thing" if fault == "plural" else request.expression
        )
        if fault == "plural":
            found.outcome = Outcome.FOUND
        return found
    return answer(self, scene, query, request, progress)


def encode_slowly(self, scene, progress):
    """A frame whose first pixel is (1, 2, 3) takes as long as on a small processor."""
    encode(self, scene, progress)
    if scene.image[0, 0].tolist() == [1, 2, 3]:
        print("encoding slowly", flush=True)
        time.sleep(4)


SesameEngine._answer, SesameEngine._encode = answer_with_faults, encode_slowly
sys.exit(main())
