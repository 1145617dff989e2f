"""Importing ONNX Runtime, which aborts the process on some Arm boards with cores switched off."""

from __future__ import annotations

import platform
import subprocess
import sys
from functools import cache
from typing import Any

from sesame_ros.errors import SesameError

# Some versions abort at the import, and some at the first session.
_TRIAL = """
import onnxruntime, onnxruntime.datasets
graph = onnxruntime.datasets.get_example("sigmoid.onnx")
onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
print(onnxruntime.__version__)
"""


def try_onnxruntime() -> str:
    """Its version, from a trial in another process. Raises if that one fails or dies."""
    trial = subprocess.run([sys.executable, "-c", _TRIAL], capture_output=True, text=True)
    if version := trial.stdout.strip():
        return version
    if trial.returncode < 0:
        raise SesameError(
            "onnxruntime aborts on this machine, as it does on Arm boards with CPU cores switched "
            "off: switch them all on (on a Jetson, choose the largest power mode with nvpmodel)"
        )
    cause = trial.stderr.strip().rpartition("\n")[2]
    raise SesameError(f"onnxruntime does not start ({cause}): install requirements.txt")


@cache
def import_onnxruntime() -> Any:
    if platform.machine() == "aarch64":
        try_onnxruntime()
    import onnxruntime

    return onnxruntime
