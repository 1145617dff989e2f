"""What two more turns are worth, with a scripted speaker who knows the intended object.

It covers false queries that have an intended object, and true ones that were answered AMBIGUOUS.
The speaker sees the masks that are offered. FOUND ends the talk, since the robot then acts.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.conversation.talk import Conversation
from sesame_ros.data.journal import open_to_append, read_lines
from sesame_ros.data.samples import Sample
from sesame_ros.data.sources import QuerySource
from sesame_ros.errors import DataError
from sesame_ros.vision.masks import mask_iou

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine
    from sesame_ros.engines.scene import Scene

FORMAT_VERSION = 1
MORE_TURNS = 2
_SAME = 0.5  # intersection over union with the intended object
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()


@dataclass
class Dialogue:
    """Each ending is "right", "wrong" or "none"."""

    id: str
    group: str = ""  # "false" or "ambiguous"; empty for a query that is not covered
    alone: str = "none"  # with no conversation, acting only on FOUND
    guess: str = "none"  # with no conversation, acting on the first mask of any kind
    ending: str = "none"
    restated: bool = False  # the speaker had to give a true expression
    turns: list[tuple[str, str]] = field(default_factory=list)  # said, and the reply
    error: str = ""
    digest: str = ""  # of the query, its truth and its photo
    format_version: int = FORMAT_VERSION


def _ending(instances: list[Instance], intended: np.ndarray) -> str:
    if not instances:
        return "none"
    return "right" if mask_iou(instances[0].mask, intended) >= _SAME else "wrong"


def _acted_on(answer: Answer) -> list[Instance]:
    return answer.instances if answer.outcome is Outcome.FOUND else []


def _pointing_out(answer: Answer, intended: np.ndarray) -> str:
    """Words that accept an offered object, if the intended one is among them."""
    if answer.outcome is not Outcome.AMBIGUOUS:
        return "yes" if _ending(answer.alternatives, intended) == "right" else ""
    fits = [mask_iou(each.mask, intended) for each in answer.instances]
    if max(fits) < _SAME:
        return ""
    # The speaker's own reckoning, not the engine's descriptions.
    centres = np.array([np.argwhere(each.mask).mean(0) for each in answer.instances])
    axis = int(np.ptp(centres, axis=0).argmax())
    first, last = (("top", "bottom"), ("left", "right"))[axis]
    rank = int((centres[:, axis] < centres[np.argmax(fits), axis]).sum())
    if rank in (0, len(fits) - 1):
        return f"the {last if rank else first} one"
    return f"the {_ORDINALS[rank]} from the {first}" if rank < len(_ORDINALS) else ""


def converse(engine: Engine, scene: Scene, sample: Sample, answer: Answer) -> Dialogue:
    """Carry on from `answer`, the engine's ordinary answer to the sample on `scene`."""
    if answer.outcome is Outcome.ERROR:
        return Dialogue(sample.id, error=answer.error_msg)
    if sample.is_question or (sample.present and answer.outcome is not Outcome.AMBIGUOUS):
        return Dialogue(sample.id)
    if not sample.has_masks:
        return Dialogue(sample.id)
    try:  # where any of several objects would do, the speaker wants the first
        intended = sample.choices[0].draw(*scene.image.shape[:2])[0]
    except (ValueError, TypeError):  # ordinary scoring reports a mask that does not fit
        return Dialogue(sample.id)
    if intended.shape != scene.image.shape[:2] or not intended.any():
        return Dialogue(sample.id)
    dialogue = Dialogue(sample.id, "ambiguous" if sample.present else "false")
    dialogue.alone = _ending(_acted_on(answer), intended)
    dialogue.guess = _ending(
        [*_acted_on(answer), *answer.alternatives, *answer.instances], intended
    )
    talk = Conversation(engine)
    talk.begin_with(scene, answer)
    truths = dict.fromkeys(filter(None, [sample.correction, *sample.true_expressions]))
    unsaid = [text for text in truths if text != sample.text]
    while len(dialogue.turns) < MORE_TURNS and answer.outcome is not Outcome.FOUND:
        if not (words := _pointing_out(answer, intended)):
            if not unsaid:
                break
            words, dialogue.restated = f"no, {unsaid.pop(0)}", True
        answer = talk.say(scene, words)
        dialogue.turns.append((words, answer.reply or answer.error_msg))
    dialogue.ending = _ending(_acted_on(answer), intended)
    return dialogue


class DialogueFiles:
    """JSON lines beside a run's predictions, one file for each process."""

    def __init__(self, folder: Path, source: QuerySource, process: int = 0) -> None:
        self._source, self._samples = source, {sample.id: sample for sample in source.samples}
        self._folder, self._own = folder, folder / f"dialogues-{process}.jsonl"
        self._mended = False

    def add(self, dialogue: Dialogue) -> None:
        dialogue = replace(dialogue, digest=self._source.digest(self._samples[dialogue.id]))
        # Only the first opening needs to look for a line that a kill cut short.
        with self._own.open("a") if self._mended else open_to_append(self._own) as file:
            print(json.dumps(asdict(dialogue)), file=file)
        self._mended = True

    def finished(self) -> dict[str, Dialogue]:
        """By sample id, leaving out errors, and those of a query that has changed since."""
        dialogues = {}
        for path in sorted(self._folder.glob("dialogues-*.jsonl")):
            for row in read_lines(path):
                try:
                    dialogue = Dialogue(**row)
                except TypeError as error:
                    raise DataError(f"{path} holds a line that is no dialogue: {error}") from error
                if dialogue.format_version != FORMAT_VERSION:
                    raise DataError(f"{path} has format version {dialogue.format_version}")
                sample = self._samples.get(dialogue.id)
                if sample and not dialogue.error and dialogue.digest == self._source.digest(sample):
                    dialogues[dialogue.id] = dialogue
        return dialogues

    def scores(self) -> dict[str, Any]:
        """For metrics.json. Shares are percentages of the covered queries."""
        covered = [dialogue for dialogue in self.finished().values() if dialogue.group]
        groups = {name: [d for d in covered if d.group == name] for name in ("false", "ambiguous")}
        return {
            **{f"converse_{name}": value for name, value in _shares(covered).items()},
            "converse_by_group": {name: _shares(group) for name, group in groups.items()},
        }


def _shares(dialogues: list[Dialogue]) -> dict[str, float | None]:
    def share(counted: Iterable[bool]) -> float | None:
        return round(100 * sum(counted) / len(dialogues), 1) if dialogues else None

    return {
        "queries": len(dialogues),
        "right": share(each.ending == "right" for each in dialogues),
        "wrong": share(each.ending == "wrong" for each in dialogues),
        "right_unrestated": share(
            each.ending == "right" and not each.restated for each in dialogues
        ),
        "alone_right": share(each.alone == "right" for each in dialogues),
        "alone_wrong": share(each.alone == "wrong" for each in dialogues),
        "guess_right": share(each.guess == "right" for each in dialogues),
        "guess_wrong": share(each.guess == "wrong" for each in dialogues),
    }
