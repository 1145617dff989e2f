"""An OpenAI-compatible chat endpoint, and a store of its replies."""

from __future__ import annotations

import base64
import hashlib
import io
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image

from sesame_ros.data.journal import open_to_append, read_lines
from sesame_ros.errors import SesameError
from sesame_ros.vision.images import read_image

Chat = Callable[[str, Path | None], str]  # a prompt and perhaps a photo, to a reply
Parsed = TypeVar("Parsed")
KEY_VARIABLE = "OPENAI_API_KEY"
TRIES = 4


class ChatError(SesameError):
    """The endpoint gave no reply."""


class UnusableReply(ChatError):
    """A refusal, or a reply in another form than was asked for."""


class Endpoint:
    """`url` goes up to /v1. The client paces its own retries."""

    def __init__(self, url: str, model: str) -> None:
        if not url.startswith(("http://", "https://")) or not model:
            raise SesameError(
                f"an endpoint needs an http(s) URL and a model's name, not {url!r} and {model!r}"
            )
        try:
            import openai
        except ImportError as error:
            raise SesameError("an endpoint needs the openai client: pip install openai") from error
        base = url.rstrip("/").removesuffix("/chat/completions")
        self.url, self.model = f"{base}/chat/completions", model
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        self._client = openai.OpenAI(
            base_url=base,
            api_key=self._key or "none",  # local servers need no key, but the client does
            max_retries=TRIES - 1,
            timeout=120,
        )
        self._sampling: dict[str, Any] = {"temperature": 0}

    def __call__(self, prompt: str, photo: Path | None = None) -> str:
        import openai

        content: Any = prompt
        if photo:
            content = [
                {"type": "text", "text": prompt},
                {"type": "image_url", "image_url": {"url": _data_url(photo)}},
            ]
        try:
            completion = self._client.chat.completions.create(
                model=self.model, messages=[{"role": "user", "content": content}], **self._sampling
            )
            return str(completion.choices[0].message.content or "")
        except (openai.OpenAIError, ValueError, LookupError, TypeError, AttributeError) as error:
            is_refused = isinstance(error, openai.BadRequestError)
            if is_refused and self._sampling and "temperature" in str(error):
                self._sampling = {}  # reasoning models accept only their default
                return self(prompt, photo)
            cause = str(error).replace(self._key, "***") if self._key else error
            raise ChatError(f"{self.url} gave no reply: {cause}") from error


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
            with suppress(UnusableReply):  # version 0.2 kept refusals too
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
