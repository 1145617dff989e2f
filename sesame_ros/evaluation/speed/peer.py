"""What a careful user would build instead: OWL-ViT's best box, drawn by SAM 2.1-tiny.

It has the cascade's own networks, sizes, runtime and precision, so a ratio to it shows what
choosing, denying and correcting cost.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sesame_ros.data.samples import Box, box_of
from sesame_ros.language.speech import without_article
from sesame_ros.models.namer.names import caption
from sesame_ros.models.regions.detectors import OpenDetector, OpenProposals
from sesame_ros.models.regions.encoders import EncoderConfig
from sesame_ros.models.sam2.drawer import Encoded, Sam2Drawer
from sesame_ros.runtime.device import Runtime

SAM, SAM_SIZE = "facebook/sam2.1-hiera-tiny", 448
USUAL_THRESHOLD = 0.1  # in OWL-ViT's own examples
METHOD = (
    f"OWL-ViT B/32, and from a score of {USUAL_THRESHOLD}, SAM 2.1-tiny at {SAM_SIZE} px on its "
    "best box, under the same runtime and precision"
)


@dataclass
class Guess:
    score: float
    box: Box  # of the mask, or with too low a score for one, of the detector


class Peer:
    def __init__(self, runtime: Runtime) -> None:
        self.detector = OpenDetector(EncoderConfig().open_detector, runtime)
        self.drawer = Sam2Drawer(SAM, runtime, SAM_SIZE)


class PeerFrame:
    """Each network looks at the frame at most once."""

    def __init__(self, peer: Peer, image: np.ndarray) -> None:
        self._peer, self._image = peer, image

    @cached_property
    def _proposals(self) -> OpenProposals:
        return self._peer.detector(self._image)

    @cached_property
    def _encoded(self) -> Encoded:
        return self._peer.drawer.encode(self._image)

    def ask(self, text: str) -> Guess:
        phrase = self._peer.detector.embed([caption(without_article(text))])
        score, best = self._proposals.logits(phrase)[0].sigmoid().max(0)
        corners = self._proposals.boxes[best].tolist()
        if score < USUAL_THRESHOLD:
            x0, y0, x1, y1 = np.multiply(corners, self._image.shape[1::-1] * 2)
            return Guess(float(score), (x0, y0, x1 - x0, y1 - y0))
        return Guess(float(score), box_of(self._peer.drawer.draw(self._encoded, corners)))
