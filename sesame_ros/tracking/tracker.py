"""Masks for every frame, from a model that on a CPU can see only some of them."""

from __future__ import annotations

import math
import os
import threading
from dataclasses import dataclass

import cv2
import numpy as np
import torch
import transformers

from sesame_ros.answer import Instance
from sesame_ros.errors import ErrorCode, SesameError, as_sesame_error
from sesame_ros.models.sam2.model import SIDE_STEP, Sam2
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime, reuse_freed_memory
from sesame_ros.runtime.priority import lower_priority
from sesame_ros.tracking.absence import is_leaving
from sesame_ros.tracking.carrying import MIN_PIXELS, Outline, carry
from sesame_ros.tracking.follower import Follower
from sesame_ros.tracking.frames import MAX_SIDE, Buffer, Frame, fitted
from sesame_ros.tracking.updates import MAX_OBJECTS, MAX_SIZE, MODEL, State, Update
from sesame_ros.vision.images import check_frame

_LONGEST_UNSEEN = 2.5  # seconds for which a mask stands on flow alone, if the flow is in doubt
_MOST_DOUBT = 4.0
_CAUGHT_UP = 0.5  # seconds behind the newest frame
_GAIN = 3.0  # while catching up, seconds of frames to cover for each second that a look takes
_MOST_STEPS = 2  # of flow for one update
_NICENESS = 4


@dataclass(frozen=True)
class _Finding:
    state: State
    outline: Outline  # the last, if it is not TRACKING
    time: float  # of the frame that it holds for
    looked: float  # the time of the frame that SAM 2 last saw


@dataclass(eq=False)
class _Track:
    instance: Instance
    first: Outline
    found: _Finding  # set by SAM 2's thread
    follower: Follower | None = None
    turn: float = 0.0  # the newest frame's time, when SAM 2 last turned to it
    taken: _Finding | None = None  # the one that `shown` goes on from
    shown: _Finding | None = None


class Tracker:
    """Follows up to four objects. One thread at a time may use it.

        with load_tracker() as tracker:
            tracker.add(answer.instances[0], first_image, time=0.0)
            for time, image in camera:
                [update] = tracker.step(image, time)

    With `background`, SAM 2 runs on its own thread, on the newest frame whenever it is free, and
    `step` takes only the milliseconds of optical flow. Without, `step` runs it on every frame.
    """

    def __init__(self, sam: Sam2, background: bool = False) -> None:
        self._sam, self._background = sam, background
        self._is_holding = False
        self._buffer, self._newest = Buffer(), -np.inf
        self._tracks: dict[int, _Track] = {}
        self._failure: SesameError | None = None
        self._wake, self._is_closed = threading.Event(), False
        self._thread = threading.Thread(target=self._look_in_background, name="sam2", daemon=True)
        if background:
            self._thread.start()

    def add(self, instance: Instance, image: np.ndarray, time: float) -> None:
        """Follow an object from the frame that shows it, under its `id`.

        `time` is that frame's, and may be past: the tracker catches up through the frames that it
        holds. If they do not reach back that far, it looks for the object as for a lost one.
        """
        if len(self._tracks) >= MAX_OBJECTS:
            raise SesameError(f"{MAX_OBJECTS} objects are being tracked already", ErrorCode.BUSY)
        if instance.id in self._tracks:
            raise SesameError(f"{instance.id} is being tracked already", ErrorCode.BAD_QUERY)
        check_mask(instance.mask, image)
        frame = _frame(image, time)
        first = Outline.drawn(frame, _resized(instance.mask, frame.image.shape), instance.score)
        track = _Track(instance, first, _Finding(State.TRACKING, first, time, time))
        self._tracks = {**self._tracks, instance.id: track}  # a copy: the other thread reads it
        self._wake.set()

    def hold(self, is_holding: bool = True) -> None:
        """Keep the frames from now on, while an answer is awaited, to catch up through them."""
        self._is_holding = is_holding
        self._forget()

    def remove(self, id_: int) -> None:
        self._tracks = {key: track for key, track in self._tracks.items() if key != id_}
        self._forget()

    def step(self, image: np.ndarray, time: float) -> list[Update]:
        """Take the next frame, (height, width, 3) uint8 RGB, which must not be written to again.

        `time` is in seconds, and must increase. An object has no update until it has caught up.
        If SAM 2 fails, this raises SesameError, and the tracker is left with no objects.
        """
        if time <= self._newest:
            raise SesameError(f"a frame's time must increase, but {time} follows {self._newest}")
        frame, self._newest = _frame(image, time), time
        self._buffer.append(frame)
        while not self._background and self._look():
            pass
        if failure := self._failure:
            self._failure, self._tracks = None, {}
            raise failure
        for track in self._tracks.values():
            self._show(track, frame)
        self._wake.set()  # only now, so that SAM 2's thread does not delay this frame
        self._forget()
        return [_update(it, image.shape) for it in self._tracks.values() if it.shown]

    def _show(self, track: _Track, frame: Frame) -> None:
        """Carry SAM 2's newest finding to this frame."""
        found = track.found
        is_ready = frame.time < found.time + _CAUGHT_UP or len(self._buffer.after(found.time)) < 2
        is_missing = track.shown and found.state is not State.TRACKING
        if found is not track.taken and (is_ready or is_missing):
            track.taken = track.shown = found
        if track.shown is None or track.shown.state is not State.TRACKING:
            return
        state, outline, looked = State.TRACKING, track.shown.outline, track.shown.looked
        frames = self._buffer.after(outline.frame.time)
        for later in frames[:: -max(math.ceil(len(frames) / _MOST_STEPS), 1)][::-1]:
            if (carried := carry(outline, later)) is None:
                state = State.LOST if is_leaving(outline) else State.OCCLUDED
                break
            outline = carried
        if frame.time > looked + _LONGEST_UNSEEN and outline.doubt > _MOST_DOUBT:
            state = State.LOST
        track.shown = _Finding(state, outline, frame.time, looked)

    def _forget(self) -> None:
        if not self._is_holding:
            times = [track.found.time for track in self._tracks.values()]
            self._buffer.forget_until(min(times, default=self._newest))

    def _look(self) -> bool:
        """Give each object that has a new frame one look. False if none had."""
        has_looked = False
        try:
            with torch.inference_mode():
                for track in self._tracks.values():
                    has_looked |= self._look_at(track)
        except Exception as error:
            self._failure = as_sesame_error(error)
            return False
        return has_looked

    def _look_at(self, track: _Track) -> bool:
        if track.follower is None:
            track.turn = max(self._newest, track.first.frame.time)
            tries = 1 if self._background else 2
            track.follower = Follower(self._sam, track.first, tries)
        follower, took, track.turn = track.follower, self._newest - track.turn, self._newest
        follower.advance(frames := self._buffer.after(follower.frame.time), _GAIN * took)
        if not follower.is_due:
            return False
        follower.look()
        looked = follower.frame.time
        if not frames or follower.frame is frames[-1]:  # otherwise it is still catching up
            for _ in range(2):  # the second time, through the frames that came during the first
                follower.advance(self._buffer.after(follower.frame.time))
        track.found = _Finding(follower.state, follower.outline, follower.frame.time, looked)
        return True

    def _look_in_background(self) -> None:
        lower_priority(_NICENESS)
        while self._wake.wait() and not self._is_closed:
            self._wake.clear()
            while not self._is_closed and not self._failure and self._look():
                pass

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()
        if self._background:
            self._thread.join()

    def __enter__(self) -> Tracker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def check_mask(mask: np.ndarray, image: np.ndarray) -> None:
    """Refuse a mask that cannot be followed from this frame."""
    if mask.shape != image.shape[:2]:
        sizes = ["x".join(map(str, each.shape[1::-1])) for each in (mask, image)]
        raise SesameError("the mask is {}, but the frame {}".format(*sizes), ErrorCode.BAD_IMAGE)
    if np.count_nonzero(_resized(mask, fitted(image, MAX_SIDE).shape)) < MIN_PIXELS:
        raise SesameError("the mask is empty, or too small to follow", ErrorCode.BAD_IMAGE)


def _frame(image: np.ndarray, time: float) -> Frame:
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        cause = f"an image must be height x width x 3 uint8 RGB, not {image.shape} {image.dtype}"
        raise SesameError(cause, ErrorCode.BAD_IMAGE)
    check_frame(image.shape[1], image.shape[0], np.inf)
    return Frame(np.ascontiguousarray(fitted(image, MAX_SIDE)), time)


def _resized(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if mask.shape == shape[:2]:
        return np.ascontiguousarray(mask, bool)
    return cv2.resize(mask.astype(bool) * np.uint8(255), shape[1::-1]) > 127


def _update(track: _Track, shape: tuple[int, ...]) -> Update:
    assert track.shown
    state, outline, known = track.shown.state, track.shown.outline, track.instance
    if state is not State.TRACKING:
        return Update(state, Instance(known.label, 0.0, np.zeros(shape[:2], bool), id=known.id))
    mask = _resized(outline.mask, shape)
    return Update(state, Instance(known.label, outline.score, mask, id=known.id))


@torch.inference_mode()
def _warm_up(sam: Sam2) -> None:
    """Pay the first-use costs, and fail now if the model cannot run at all."""
    features = sam.encode(np.zeros((sam.side, sam.side, 3), np.uint8))
    sam.predict(features, sam.begin(features, np.ones((sam.side, sam.side))), [])


def load_tracker(
    model: str = MODEL,
    live: bool = True,
    size: int = 0,
    device: str = "auto",
    precision: str = "auto",
    threads: int = 0,
) -> Tracker:
    """`live` keeps up with a camera, and otherwise each frame takes the time that it needs.

    `size` is the side of SAM 2's window, in pixels; 0 chooses. Raises SesameError.
    """
    if not 0 <= size <= MAX_SIZE:
        raise SesameError(f"size must be from 0 to {MAX_SIZE}, not {size}")
    options = Options(device=device, precision=precision)  # which checks them
    runtime = Runtime.choose(options.device, options.precision).with_backend("auto", precision)
    background = live and runtime.device.type == "cpu"
    if background and not threads:  # one core is left for the frames, which cannot wait
        threads = max(min(torch.get_num_threads(), len(os.sched_getaffinity(0)) - 1), 1)
    if threads:
        torch.set_num_threads(threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    reuse_freed_memory()
    try:
        sam = Sam2(model, runtime, size or SIDE_STEP * (1 if background else 2))
        _warm_up(sam)
    except Exception as error:
        cause = as_sesame_error(error)
        raise SesameError(f"cannot load the tracker {model}: {cause}", cause.code) from error
    if background:
        cv2.setNumThreads(1)  # its helper threads would queue behind torch's, and delay the masks
    return Tracker(sam, background)
