"""Replies of a chat model: kept on disk, and read as JSON."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from sesame_ros.data.journal import open_to_append, read_lines
from sesame_ros.runtime.endpoint import ChatError
from sesame_ros.vision.images import read_image

Chat = Callable[[str, np.ndarray | None], str]  # a prompt and perhaps a photo, to a reply
Parsed = TypeVar("Parsed")


class UnusableReply(ChatError):
    """A refusal, or a reply in another form than was asked for."""


class Remembered:
    """A chat whose replies are kept in `path`, under the `speaker`'s name."""

    def __init__(self, chat: Chat, speaker: str, path: Path) -> None:
        self._chat, self.speaker = chat, speaker
        self._replies = {row["key"]: row["reply"] for row in read_lines(path)}
        open_to_append(path).close()
        self._path = path

    def ask(self, prompt: str, parse: Callable[[str], Parsed], photo: Path | None = None) -> Parsed:
        """A reply on which `parse` raises is not kept, so the next run asks again."""
        key = hashlib.sha256(
            json.dumps([self.speaker, prompt, photo and photo.name]).encode()
        ).hexdigest()
        if key in self._replies:
            with suppress(UnusableReply):  # version 0.2 kept refusals too
                return parse(self._replies[key])
        parsed = parse(reply := self._chat(prompt, read_image(photo) if photo else None))
        self._replies[key] = reply
        with self._path.open("a", encoding="utf-8") as file:
            print(json.dumps({"key": key, "reply": reply}), file=file)
        return parsed


def json_in(reply: str) -> Any:
    """The first JSON object or list in a reply, which may have prose or a code fence around it."""
    for opening in re.finditer(r"[\[{]", reply):
        try:
            return json.JSONDecoder().raw_decode(reply, opening.start())[0]
        except ValueError:
            continue
    return None
