"""Model-labelled conversations: the base LMM's own answers, for training to preserve."""

from __future__ import annotations

import random
from pathlib import Path

import torch
from tqdm import tqdm

from sesame_ros.models.lmm.generation import Generator
from sesame_ros.models.lmm.model import Lmm
from sesame_training.cache import TensorCache
from sesame_training.frozen import FrozenFeatures
from sesame_training.sources import Entry

QUESTIONS = (
    "What is in the picture? Answer in one short sentence.",
    "Describe this scene briefly.",
    "Where was this photo taken?",
    "What colour is the largest object?",
    "How many people are there?",
    "What is happening here?",
    "Which object is closest to the camera?",
    "What is in the background?",
    "Is this indoors or outdoors?",
    "What is the main object used for?",
    "What time of day is it?",
    "What do you see?",
)
PER_PHOTO = 4
MAX_TOKENS = 24


def own_answers(
    lmm: Lmm, frozen: FrozenFeatures, cache: TensorCache, photos: list[Path]
) -> list[Entry]:
    generator, entries = Generator(lmm), []
    for photo in tqdm(photos, desc="Asking the base model", unit="photo"):
        if (pairs := cache.read(photo)) is None:
            questions = random.Random(photo.name).sample(QUESTIONS, PER_PHOTO)
            ids, prompt = [lmm.question_ids(each) for each in questions], frozen.prompt(photo)
            with torch.no_grad():
                replies = generator.generate(generator.prefix(prompt), ids, MAX_TOKENS)
            said = [
                lmm.text([id_ for id_ in reply.ids if id_ != lmm.seg_id]) for reply, *_ in replies
            ]
            cache.write(photo, pairs := list(zip(questions, said, strict=True)))
        for question, answer in pairs:
            # A reply that ran out of tokens is cut back to its whole sentences, if it has any.
            whole = answer[: answer.rfind(".") + 1] or answer
            entries.append(Entry(photo, None, turns=[(question, [whole])]))
    return entries
