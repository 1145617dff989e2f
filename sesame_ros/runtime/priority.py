"""Letting a model's thread give way to those that must answer at once."""

import os
import threading


def lower_priority(niceness: int) -> None:
    """Of the calling thread. torch's threads inherit it."""
    thread = threading.get_native_id()
    os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + niceness)
