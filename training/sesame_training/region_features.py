"""The frozen encoders' view of each photo, kept on disk so that a run can stop and go on."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch

from sesame_ros.models.matcher.reading import Reading
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.detectors import Detections, OpenProposals
from sesame_ros.models.regions.encoders import RegionEncoders, Regions
from sesame_ros.vision.images import read_image
from sesame_training.cache import TensorCache


def encode_photo(
    encoders: RegionEncoders, cache: TensorCache, photo: Path, expressions: Sequence[Reading]
) -> Regions:
    """A frame with every region and phrase that the expressions need already encoded."""
    saved = cache.read(photo)
    texts = {"open": encoders.open_text, "appearance": encoders.appearance_text}
    if saved:
        frame = Regions(Detections(**saved["detections"]), OpenProposals(**saved["proposals"]))
        frame.looks = saved["looks"]
        for name, text in texts.items():
            text.known.update(saved[name])
    else:
        frame = encoders.regions(read_image(photo))
    phrases = {phrase for expression in expressions for phrase in expression.phrases}
    regions = {index for each in expressions for index in encoders.candidates(frame, each)}
    if not saved or regions - frame.looks.keys() or phrases - saved["open"].keys():
        encoders.look_at(frame, read_image(photo), sorted(regions))
        vectors = {
            name: {phrase: text([phrase])[0].half() for phrase in phrases}
            for name, text in texts.items()
        }
        parts = {"detections": vars(frame.detections), "proposals": vars(frame.proposals)}
        cache.write(photo, {**parts, **vectors, "looks": frame.looks})
    return frame


def encode_view(encoders: RegionEncoders, cache: TensorCache, photo: Path, detects: bool) -> View:
    """With all that `keep_view` kept. Unless it `detects`, it has no fixed-class detections."""
    image, saved = read_image(photo), cache.read(photo)
    if saved and saved["detects"] == detects:
        found, proposals = Detections(**saved["detections"]), OpenProposals(**saved["proposals"])
        return View(image, Regions(found, proposals, saved["looks"]), saved["prints"])
    nothing = Detections(torch.zeros(0, 4), torch.zeros(0, len(encoders.detector.labels)))
    regions = Regions(
        encoders.detector(image) if detects else nothing, encoders.open_detector(image)
    )
    return View(image, regions)


def keep_view(cache: TensorCache, photo: Path, view: View, detects: bool) -> None:
    regions = view.regions
    parts = {"detections": vars(regions.detections), "proposals": vars(regions.proposals)}
    since = {"looks": dict(regions.looks), "prints": dict(view.prints)}
    cache.write(photo, {**parts, **since, "detects": detects})
