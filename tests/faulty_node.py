"""The real node and model, where a query's id can hold the model up or make it fail."""

import sys
import time

import torch

from sesame_ros.cli import main
from sesame_ros.engines.sesame import SesameEngine

answer = SesameEngine._answer


def answer_with_faults(self, scene, query, command, progress):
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
    return answer(self, scene, query, command, progress)


SesameEngine._answer = answer_with_faults
sys.exit(main())
