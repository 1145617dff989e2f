"""A model behind a server that speaks OpenAI's chat protocol."""

from __future__ import annotations

import base64
import io
import os
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any

import numpy as np
from PIL import Image

from sesame_ros.errors import SesameError

KEY_VARIABLE = "OPENAI_API_KEY"
_POLL_SECONDS = 0.05


class ChatError(SesameError):
    """The endpoint gave no reply."""


class Endpoint:
    """`url` goes up to /v1. The client paces its own retries."""

    def __init__(self, url: str, model: str, retries: int = 3) -> None:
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
            max_retries=retries,
            timeout=120,
        )
        self._sampling: dict[str, Any] = {"temperature": 0}

    def __call__(self, prompt: str, image: np.ndarray | None = None, **limits: Any) -> str:
        import openai

        content: Any = prompt
        if image is not None:
            content = [
                {"type": "text", "text": prompt},
                {"type": "image_url", "image_url": {"url": _data_url(image)}},
            ]
        try:
            completion = self._client.chat.completions.create(
                model=self.model,
                messages=[{"role": "user", "content": content}],
                **self._sampling,
                **limits,
            )
            return str(completion.choices[0].message.content or "")
        except (openai.OpenAIError, ValueError, LookupError, TypeError, AttributeError) as error:
            is_refused = isinstance(error, openai.BadRequestError)
            if is_refused and self._sampling and "temperature" in str(error):
                self._sampling = {}  # reasoning models accept only their default
                return self(prompt, image, **limits)
            cause = str(error).replace(self._key, "***") if self._key else error
            raise ChatError(f"{self.url} gave no reply: {cause}") from None  # it may hold the key

    def ask(self, prompt: str, image: np.ndarray, check: Callable[[], None], **limits: Any) -> str:
        """Gives up as soon as `check` raises, and leaves the reply unread."""
        reply: Future[str] = Future()

        def call() -> None:
            try:
                reply.set_result(self(prompt, image, **limits))
            except Exception as error:
                reply.set_exception(error)

        Thread(target=call, daemon=True).start()  # a pool's thread would delay the exit
        while not wait([reply], _POLL_SECONDS).done:
            check()
        return reply.result()


def _data_url(image: np.ndarray) -> str:
    picture, encoded = Image.fromarray(image), io.BytesIO()
    picture.thumbnail((1024, 1024))
    picture.save(encoded, "JPEG")
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
