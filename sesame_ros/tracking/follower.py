"""One object, as SAM 2 sees it in the frames that there is time for."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sesame_ros.models.sam2.encoder import Features
from sesame_ros.models.sam2.memory import Memory
from sesame_ros.models.sam2.model import SIDE_STEP, Prediction, Sam2
from sesame_ros.tracking.absence import Absence
from sesame_ros.tracking.carrying import MIN_PIXELS, Outline, carry
from sesame_ros.tracking.frames import Frame
from sesame_ros.tracking.updates import State
from sesame_ros.tracking.windows import Window
from sesame_ros.vision.masks import mask_iou

_MARGIN = 0.5  # of the object's span, added to the width and the height of SAM 2's window
_MIN_WINDOW = 72
_AGREEMENT_WEIGHT = 1.0
_HALF_LIFE = 1.0  # seconds in which a partly hidden object's remembered size halves
_MOST_DOUBT = 1.5  # while catching up, SAM 2 looks when flow has gathered this much
_LONGEST_STRIDE, _SHORTEST_STEP = 3.0, 0.15  # seconds, while catching up: for SAM 2, for flow
_SURE_PRESENCE, _SURE_QUALITY = 2.0, 0.5
_CERTAIN, _SAME_COLOURS = 4.5, 0.75  # below that presence, the colours must stay this alike


@dataclass
class _Glance:
    outline: Outline
    features: Features
    prediction: Prediction


class Follower:
    """One thread at a time may use it, under `torch.inference_mode`."""

    def __init__(self, sam: Sam2, first: Outline, tries: int) -> None:
        """`tries` is the most windows to search in one frame, for an object that is missing."""
        self._sam, self._tries = sam, tries
        self._size = Window.of(first.mask).size.astype(float)  # these two fade slowly
        self._area: float = first.area
        window = self._window(Window.of(first.mask), first.frame)
        features = sam.encode(window.cut(first.frame.image, sam.side))
        self._first = sam.begin(features, window.cut(first.mask, sam.side) / 255)
        self._recent: deque[Memory] = deque(maxlen=2 if sam.side == SIDE_STEP else 4)
        self._view, self._view_memories = first, list(self._recent)  # when it last showed well
        self._motion = np.eye(3)  # of the camera, since then
        self._looked = first.frame.time
        self.outline = first  # the latest
        self.absence: Absence | None = None

    @property
    def frame(self) -> Frame:
        return self.absence.frame if self.absence else self.outline.frame

    @property
    def state(self) -> State:
        return self.absence.state if self.absence else State.TRACKING

    @property
    def is_due(self) -> bool:
        """Whether it has come to a frame that SAM 2 has not seen."""
        return self.frame.time > self._looked

    def advance(self, frames: list[Frame], at_least: float = math.inf) -> None:
        """Go through these frames without SAM 2.

        Once `at_least` seconds past SAM 2's last look, stop where the flow is no longer trusted.
        """
        for index, frame in enumerate(frames):
            lag = frames[-1].time - frame.time
            if lag and frame.time < self.frame.time + _SHORTEST_STEP:
                continue
            if self.absence:
                self.absence.advance(frame)
            elif carried := carry(self.outline, frame):
                self._motion = frame.motion_since(self.outline.frame) @ self._motion
                self.outline = carried
            else:
                self._lose()
                return self.advance(frames[index:], at_least)
            stride = frame.time - self._looked
            is_in_doubt = not self.absence and self.outline.doubt > _MOST_DOUBT
            if lag > 1 and stride >= at_least and (is_in_doubt or stride > _LONGEST_STRIDE):
                break

    def look(self) -> None:
        """Have SAM 2 draw the object in the frame that `advance` has come to."""
        fade = 0.5 ** ((self.frame.time - self._looked) / _HALF_LIFE)
        self._looked = self.frame.time
        if self.absence:
            boxes = self.absence.where_to_look(self._tries)
            glances = (self._glance(box, self._view_memories) for box in boxes)
            if glance := next(filter(self._is_the_missing_one, glances), None):
                self._take(glance, 1.0)  # it may be only half out of hiding
            return
        expected = self.outline
        box = Window.of(expected.mask)
        glance = self._glance(box.sized(np.maximum(box.size, self._size)), list(self._recent))
        if glance and (joined := self._joined_to(glance, expected)):
            glance.outline = replace(joined, velocity=expected.velocity)
            self._take(glance, fade)
        else:
            self._lose()
            if self._is_the_missing_one(glance):
                assert glance
                self._take(glance, fade)

    def _lose(self) -> None:
        self.absence = Absence(self._view, self._motion, self.outline)

    def _window(self, box: Window, frame: Frame) -> Window:
        size = np.maximum(box.size + _MARGIN * box.span, _MIN_WINDOW)
        return box.sized(np.maximum(size, size.max() / 2.5)).inside(frame.size)

    def _glance(self, box: Window, memories: list[Memory]) -> _Glance | None:
        frame = self.frame
        window = self._window(box, frame)
        features = self._sam.encode(window.cut(frame.image, self._sam.side))
        expected = window.cut(self.outline.mask, self._sam.side // 4) > 127

        def merit(reading: Prediction) -> float:
            """By its own score alone, SAM 2 tends to settle on a part that it is sure of."""
            agreement = 0.0 if self.absence else mask_iou(reading.logits > 0, expected)
            return reading.quality + _AGREEMENT_WEIGHT * agreement

        prediction = max(self._sam.predict(features, self._first, memories), key=merit)
        logits = cv2.resize(prediction.logits, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
        mask = window.paste(logits, frame.size)
        if prediction.presence <= 0 or np.count_nonzero(mask) < MIN_PIXELS:
            return None
        return _Glance(Outline.drawn(frame, mask, prediction.quality), features, prediction)

    def _joined_to(self, glance: _Glance, expected: Outline) -> Outline | None:
        """The parts of SAM 2's mask that continue the expected one. None if it has jumped."""
        drawn, presence = glance.outline, glance.prediction.presence
        if presence < _SURE_PRESENCE and drawn.score < _SURE_QUALITY:
            return None
        if presence < _CERTAIN and expected.likeness(drawn) < _SAME_COLOURS:
            return None
        shared = np.count_nonzero(drawn.mask & expected.mask)
        if shared < 0.2 * min(drawn.area, int(np.count_nonzero(expected.mask))):
            return None
        count, parts = cv2.connectedComponents(drawn.mask.view(np.uint8))
        if count > 2:
            reach = 2 * round(0.15 * float(self._size.prod()) ** 0.5) + 1
            near = cv2.dilate(expected.mask.view(np.uint8), np.ones((reach, reach), np.uint8))
            is_kept = np.bincount(parts[near > 0], minlength=count) > 0
            if not is_kept[1:].all():
                return Outline.drawn(drawn.frame, is_kept[parts] & drawn.mask, drawn.score)
        return drawn

    def _is_the_missing_one(self, glance: _Glance | None) -> bool:
        assert self.absence
        return bool(glance and _is_sure(glance.prediction) and self.absence.is_it(glance.outline))

    def _take(self, glance: _Glance, fade: float) -> None:
        if self.absence:
            self._recent = deque(self._view_memories, self._recent.maxlen)
            self._motion, self.absence = self.absence.motion, None
        self.outline = outline = glance.outline
        box = Window.of(outline.mask)
        self._size = np.maximum(box.size, self._size * fade)
        self._area = max(float(outline.area), fade**0.25 * self._area)
        self._recent.appendleft(self._sam.remember(glance.features, glance.prediction))
        is_whole = box.is_in_view(outline.frame.size, 2) or not self._is_view_whole
        if _is_sure(glance.prediction) and outline.area >= 0.8 * self._area and is_whole:
            self._view, self._view_memories = outline, list(self._recent)
            self._motion = np.eye(3)

    @property
    def _is_view_whole(self) -> bool:
        """Whether the view is worth keeping over one in which the frame's edge cuts the object."""
        is_fresh = self.frame.time < self._view.frame.time + _LONGEST_STRIDE
        return is_fresh and Window.of(self._view.mask).is_in_view(self._view.frame.size, 2)


def _is_sure(prediction: Prediction) -> bool:
    return prediction.presence >= _SURE_PRESENCE and prediction.quality >= _SURE_QUALITY
