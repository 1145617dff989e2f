"""The frozen encoders' view of each photo, kept on disk so that a run can stop and go on."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from sesame_ros.models.matcher.reading import Reading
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
        image = read_image(photo)
        frame = Regions(encoders.detector(image), encoders.open_detector(image))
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


def keep_looks(cache: TensorCache, photo: Path, frame: Regions) -> None:
    """Add the crops that were encoded since `encode_photo` to the cache."""
    cache.write(photo, {**cache.read(photo), "looks": dict(frame.looks)})
