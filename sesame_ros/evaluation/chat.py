"""An OpenAI-compatible chat endpoint, with retries, and a store of its replies."""

from __future__ import annotations

import base64
import hashlib
import io
import json
import os
import re
import time
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from PIL import Image

from sesame_ros.data.journal import open_to_append, read_lines
from sesame_ros.errors import SesameError
from sesame_ros.vision.images import read_image

Chat = Callable[[str, Path | None], str]  # a prompt and perhaps a photo, to a reply
Parsed = TypeVar("Parsed")
KEY_VARIABLE = "OPENAI_API_KEY"
TRIES = 4
_WORTH_RETRYING = (408, 409, 429)


class ChatError(SesameError):
    """The endpoint gave no reply."""


class Endpoint:
    def __init__(self, url: str, model: str, first_pause: float = 0.5) -> None:
        if not url.startswith(("http://", "https://")) or not model:
            raise SesameError(
                f"an endpoint needs an http(s) URL and a model's name, not {url!r} and {model!r}"
            )
        self.url = url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self.model, self._first_pause = model, first_pause

    def __call__(self, prompt: str, photo: Path | None = None) -> str:
        content: Any = prompt
        if photo:
            content = [
                {"type": "text", "text": prompt},
                {"type": "image_url", "image_url": {"url": _data_url(photo)}},
            ]
        body = {
            "model": self.model,
            "temperature": 0,
            "messages": [{"role": "user", "content": content}],
        }
        request = Request(self.url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        for attempt in range(TRIES):
            time.sleep(self._first_pause * (2**attempt - 1))
            try:
                with urlopen(request, timeout=120) as response:
                    return str(json.load(response)["choices"][0]["message"]["content"] or "")
            except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
                failure = error
                if (
                    isinstance(error, HTTPError)
                    and error.code < 500
                    and error.code not in _WORTH_RETRYING
                ):
                    break
        raise ChatError(f"{self.url} gave no reply: {failure}") from failure


def _data_url(photo: Path) -> str:
    picture, encoded = Image.fromarray(read_image(photo)), io.BytesIO()
    picture.thumbnail((1024, 1024))
    picture.save(encoded, "JPEG")
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"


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
            return parse(self._replies[key])
        parsed = parse(reply := self._chat(prompt, photo))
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
