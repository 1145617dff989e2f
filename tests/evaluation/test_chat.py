import pytest

from helpers import chat_server
from sesame_ros.evaluation.chat import Remembered, UnusableReply
from sesame_ros.runtime.endpoint import ChatError, Endpoint


def test_a_model_that_refuses_a_temperature_is_asked_without():
    def reply(_):
        refusal = 400, "Unsupported value: 'temperature' does not support 0 with this model."
        return refusal if "temperature" in requests[-1] else "Hello"

    with chat_server(reply) as (url, requests):
        chat = Endpoint(url, "reasoner")
        assert [chat("Hi"), chat("Hi")] == ["Hello"] * 2
    assert ["temperature" in request for request in requests] == [True, False, False]


def test_an_error_keeps_its_text_but_not_the_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    server = chat_server(lambda _: (404, "That model is retired for the key secret"))
    with server as (url, requests), pytest.raises(ChatError, match="is retired") as raised:
        Endpoint(f"{url}/chat/completions/", "old")("Hi")
    assert "secret" not in str(raised.value)
    assert [request["path"] for request in requests] == ["/v1/chat/completions"]


def test_a_refusal_that_was_once_kept_is_asked_again(tmp_path):
    def number(reply):
        if not reply.isdigit():
            raise UnusableReply(reply)
        return int(reply)

    replies = iter(["I cannot help with that", "7"])

    def ask(parse):
        return Remembered(lambda *_: next(replies), "m", tmp_path / "replies.jsonl").ask("?", parse)

    assert [ask(str), ask(number), ask(number)] == ["I cannot help with that", 7, 7]
