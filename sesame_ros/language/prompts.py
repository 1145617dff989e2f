"""What is said to a SESAME model, and what it learns to say back. Shared with training."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    """`{asked}` is the expression, `{instead}` its correction. Inference asks question 0."""

    questions: tuple[str, ...]
    confirmations: tuple[str, ...]  # each is followed by [SEG] and a full stop
    corrections: tuple[str, ...]
    denials: tuple[str, ...]


WORDINGS = {
    "full": Wording(
        questions=(
            "Can you find {asked} in this image? If it is there, give its segmentation mask. "
            "If it is not, say so, and mention any similar object that you see.",
            "Segment {asked}, provided that the picture shows it. Otherwise tell me that it is "
            "missing, and what comes closest.",
            "I am after {asked}. Mask it if it is in view; if not, deny it and offer a match.",
            "Does this view contain {asked}? Give a mask, or a denial and any look-alike.",
            "Check the photo for {asked}, and segment it only if it is really there.",
            "Please segment {asked}.",
        ),
        confirmations=(
            "Yes, here it is:",
            "Yes, I can see it:",
            "Yes, that is in view:",
            "Yes, this is its mask:",
        ),
        corrections=(
            "No, I do not see {asked}. Did you mean {instead}?",
            "No, {asked} is not in view, but there is {instead}.",
            "No, I cannot find {asked}. The closest match is {instead}.",
        ),
        denials=(
            "No, I do not see {asked}.",
            "No, {asked} is not in view.",
            "No, I cannot find {asked}, nor anything like it.",
        ),
    ),
    # For CPUs, where every token costs, and small models, which cannot afford variety.
    "brief": Wording(
        questions=("Is there {asked} in the image?", "Segment {asked}."),
        confirmations=("Yes:",),
        corrections=("No, but {instead}.",),
        denials=("No.",),
    ),
}


def fill(template: str, asked: str, instead: str = "") -> str:
    return template.format(asked=asked.lower().strip(" ."), instead=instead.lower().strip(" ."))


def reasoning_question(question: str) -> str:
    return f"{question} Answer with a segmentation mask, or say that it is not in the image."
