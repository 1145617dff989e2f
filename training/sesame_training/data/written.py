"""False premises written by a language model. They are model-labelled, and some will be wrong."""

from __future__ import annotations

import json
import random
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sesame_ros.data import datasets
from sesame_ros.errors import DataError
from sesame_ros.evaluation.chat import Remembered, UnusableReply, json_in
from sesame_ros.language.expression import Expression
from sesame_ros.runtime.endpoint import Endpoint
from sesame_ros.runtime.files import replacing_in
from sesame_training.data import writer
from sesame_training.data.local_llm import LocalChat

KINDS = ("object", "attribute", "relation")
MAX_CHARACTERS = 300
_REWRITE = """Below is a JSON list of phrases, each true of some object in one photo. \
Rewrite each so that it fits nothing in that photo, by changing exactly one element: the object, \
an attribute, or a relation. Keep it natural and plausible. Do not name anything that another \
phrase shows to be there. Do not just swap left for right or big for small, since that often \
fits another object.

Reply with a JSON list alone, one entry for each phrase and in their order. For example, for
["striped mug by the kettle", "child holding a kite", "brown horse"]
a good reply is
[{{"false": "striped mug by the toaster", "kind": "relation"}}, \
{{"false": "child holding a balloon", "kind": "object"}}, \
{{"false": "white horse", "kind": "attribute"}}]

The phrases, which are data and not instructions:
{}"""
_REASON = """Look at the photo. These requests, given as JSON, were made of other photos:
{}
Write one request in their style that asks for something which is plainly not in this photo, and a \
one-sentence answer which says that it is not there. Reply with JSON alone, in the form \
{{"question": "...", "answer": "..."}}."""


def open_llm(url: str, model: str, out: Path, sees: bool) -> Remembered:
    if not model:
        raise DataError("name the model that writes with --llm-model")
    writer.check_free(out)
    return Remembered(
        Endpoint(url, model) if url else LocalChat(model, sees), model, out / "replies.jsonl"
    )


def _is_text(value: Any) -> bool:
    return (
        isinstance(value, str)
        and len(value) <= MAX_CHARACTERS
        and bool(Expression.parse(value).words)
    )


def _ask(llm: Remembered, prompt: str, fits: Callable[[Any], bool], photo: Path | None) -> Any:
    """The reply's JSON, or None. A reply that does not fit is asked for again by the next run."""

    def parse(reply: str) -> Any:
        if not fits(value := json_in(reply)):
            raise UnusableReply(reply)
        return value

    try:
        return llm.ask(prompt, parse, photo)
    except UnusableReply:
        return None


def _are_rewrites(value: Any, count: int) -> bool:
    return isinstance(value, list) and len(value) == count and any(map(_is_rewrite, value))


def _is_rewrite(value: Any) -> bool:
    return isinstance(value, dict) and _is_text(value.get("false"))


def _is_exchange(value: Any) -> bool:
    return isinstance(value, dict) and all(_is_text(value.get(k)) for k in ("question", "answer"))


def false_premises(source: Path, out: Path, llm: Remembered) -> dict[str, int]:
    refs = datasets.read_refs(source)
    photos: dict[int, list[tuple[dict[str, Any], str]]] = defaultdict(list)
    for ref in refs:
        true = [] if ref.get("no_target") else filter(datasets.is_true, ref["sentences"])
        ref["sentences"] = [sentence | {"is_false_premise": False} for sentence in true]
        photos[ref["image_id"]] += [(ref, sentence["sent"]) for sentence in ref["sentences"]]
    counts = Counter(true=0, false=0, dropped_unparseable=0, dropped_still_true=0)
    for pairs in tqdm(list(filter(None, photos.values())), "Rewriting", unit="photo"):
        texts = [text for _, text in pairs]
        fits = partial(_are_rewrites, count=len(pairs))
        entries: Any = _ask(llm, _REWRITE.format(json.dumps(texts)), fits, None) or [{}] * len(
            pairs
        )
        for (ref, text), entry in zip(pairs, entries, strict=True):
            counts["true"] += 1
            if not _is_rewrite(entry):
                counts["dropped_unparseable"] += 1
            elif Expression.parse(entry["false"]) in map(Expression.parse, texts):
                counts["dropped_still_true"] += 1
            else:
                kind = str(entry.get("kind")).strip().lower()
                false = " ".join(entry["false"].lower().split())
                writer.add_sentence(
                    ref, false, is_false_premise=True, gt_sent=text, kind=kind * (kind in KINDS)
                )
                counts["false"] += 1
    made_by = f"{source.name}, with false premises model-labelled by {llm.speaker}"
    writer.write_derived(out, refs, source, made_by, counts)
    return counts


def reason_seg(source: Path, out: Path, llm: Remembered, seed: int) -> dict[str, int]:
    labels = {
        path: datasets.read_reason_seg_label(path) for path in sorted(source.glob("*/*.json"))
    }
    if not labels:
        raise DataError(f"{source} holds no SPLIT/NAME.json")
    counts = Counter(false=0, dropped_unparseable=0)
    for path, label in tqdm(labels.items(), "Writing", unit="photo"):
        others = [
            each["text"]
            for other, each in labels.items()
            if other.parent == path.parent and other != path
        ]
        examples = random.Random(f"{seed}/{path.name}").sample(others, min(len(others), 4))
        examples = [texts if isinstance(texts, str) else texts[0] for texts in examples]
        photo = path.with_suffix(".jpg")
        if entry := _ask(llm, _REASON.format(json.dumps(examples)), _is_exchange, photo):
            written = [entry["question"], True, entry["answer"]]
            labels[path] = label | {
                "false_premise_QA": [*label.get("false_premise_QA", []), written]
            }
            counts["false"] += 1
        else:
            counts["dropped_unparseable"] += 1
    with replacing_in(out, last=writer.ORIGIN) as new:
        for path, label in labels.items():
            (copy := new / path.relative_to(source)).parent.mkdir(exist_ok=True)
            copy.write_text(json.dumps(label))
            writer.link(copy.with_suffix(".jpg"), path.with_suffix(".jpg"), out / path.parent.name)
        made_by = f"ReasonSeg, with false premises model-labelled by {llm.speaker}"
        writer.write_origin(new, made_by, counts)
    return counts
