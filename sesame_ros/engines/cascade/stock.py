"""A stock grounding model from transformers as the cascade's grounder, with nothing trained."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

import torch
import transformers
from PIL import Image

from sesame_ros.engines.cascade.keys import CascadeKeys
from sesame_ros.engines.parts import Grounder, Match, Offer, Seen
from sesame_ros.engines.scene import Scene
from sesame_ros.engines.talker import Talker
from sesame_ros.errors import SesameError
from sesame_ros.language.expression import Expression
from sesame_ros.language.speech import without_article
from sesame_ros.models.lmm.hub_lmm import HubLmm
from sesame_ros.models.namer.names import caption
from sesame_ros.models.regions.boxes import distinct
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import fetch, load_pretrained, read_json
from sesame_ros.runtime.progress import Progress
from sesame_ros.runtime.quantize import BITS

MOST_MATCHES = 8
_TOKENS_PER_BOX = 48  # as JSON with a label, a digit to a token
_NUMBER = r"\s*(\d+(?:\.\d+)?)\s*"
_BOX = re.compile(rf"[\[(]{_NUMBER},{_NUMBER}(?:\)\s*,\s*\(|,){_NUMBER},{_NUMBER}[\])]")


class StockGrounder(Grounder):
    """What both sorts share: with no vocabulary, all that they can offer is the plainer phrase."""

    def offers(self, scene: Scene, denied: Expression, progress: Progress) -> Iterator[Offer]:
        if denied.thing and not denied.says_only_the_noun:
            plain = Expression.parse(f"the {denied.thing}")
            for match in self.see(scene, plain, progress).matches[:1]:
                yield Offer(str(plain), match.box)


class DetectorGrounder(StockGrounder):
    """Grounding DINO, OWL-ViT, OWLv2 and their kin, and SAM 3. Each query is a whole pass."""

    def __init__(self, name: str, family: str, threshold: float, runtime: Runtime) -> None:
        is_sam3 = family.startswith("sam3")
        kind = "Sam3Model" if is_sam3 else "AutoModelForZeroShotObjectDetection"
        processor = transformers.Sam3Processor if is_sam3 else transformers.AutoProcessor
        self._processor = processor.from_pretrained(
            fetch(name), trust_remote_code=False, split_special_tokens=True
        )
        self._runtime, self._threshold = Runtime(runtime.device, torch.float32), threshold
        self._model = self._runtime.place(load_pretrained(getattr(transformers, kind), name))
        self._is_sam3 = is_sam3
        self._caption = caption if family.startswith("owl") else str  # as OWL was trained

    def see(self, scene: Scene, expression: Expression, progress: Progress) -> Seen:
        image, phrase = Image.fromarray(scene.image), without_article(str(expression))
        found = scene.once(f"stock {phrase}", lambda: self._detect(image, self._caption(phrase)))
        boxes = (found["boxes"].cpu() / torch.tensor(image.size * 2)).clamp(0, 1)
        scores = found["scores"].cpu()
        if not len(scores):
            return Seen(0.0)
        shift = math.log(self._threshold / (1 - self._threshold))
        chances = (2 * (scores.logit(eps=1e-6) - shift)).sigmoid().tolist()
        best, *others = distinct(boxes, scores, 0.4, MOST_MATCHES)
        matches = [Match(boxes[index].tolist(), chances[index]) for index in others]
        return Seen(chances[best], [Match(boxes[best].tolist()), *matches])

    def _detect(self, image: Image.Image, phrase: str) -> dict[str, Any]:
        words = {"text": phrase} if self._is_sam3 else {"text": [[phrase]], "truncation": True}
        inputs = self._processor(images=image, **words, return_tensors="pt")
        outputs = self._model(**inputs.to(self._runtime.device))
        method = "post_process_" + "grounded_" * (not self._is_sam3) + "object_detection"
        sizes = [(image.height, image.width)]
        return getattr(self._processor, method)(outputs, threshold=1e-3, target_sizes=sizes)[0]


class LmmGrounder(StockGrounder):
    """Qwen2-VL or Qwen3-VL, asked whether it is there and then for its boxes."""

    def __init__(self, talker: Talker) -> None:
        self._talker = talker

    def see(self, scene: Scene, expression: Expression, progress: Progress) -> Seen:
        question = f"Can you see this in the image: {expression}? Answer yes or no."
        presence = (1 + math.tanh(self._talker.yes_logit(scene, question, progress) / 2)) / 2
        if presence < 0.5:
            return Seen(presence)
        request = f"Give the bounding box of every match, as JSON: {expression}"
        reply = self._talker.say(scene, request, progress, MOST_MATCHES * _TOKENS_PER_BOX)
        return Seen(presence, boxes_in(reply))


def boxes_in(reply: str) -> list[Match]:
    """Corners in thousandths of the frame, as [x0, y0, x1, y1] or (x0,y0),(x1,y1)."""
    boxes = ([min(float(each) / 1000, 1.0) for each in found] for found in _BOX.findall(reply))
    return [Match(box) for box in boxes if box[0] < box[2] and box[1] < box[3]][:MOST_MATCHES]


def stock_grounder(preset: CascadeKeys, options: Options, runtime: Runtime) -> Grounder:
    if not (name := preset.grounding_model):
        raise SesameError("the grounder stock needs grounding_model: a hub id or a folder")
    family = read_json(fetch(name) / "config.json").get("model_type", "")
    if family.startswith("qwen2_5"):
        raise SesameError(f"{name} gives boxes in its own pixels: use Qwen2-VL or Qwen3-VL")
    if family.startswith("qwen"):
        return LmmGrounder(Talker(HubLmm(name, runtime, BITS[options.quantize])))
    return DetectorGrounder(name, family, preset.grounding_threshold, runtime)
