import json
import threading
import time

import jsonschema
import pytest

from beam_jobs.labelling import connection
from beam_jobs.labelling.answers import Answer, AnswerCache
from beam_jobs.labelling.chat import ChatTeacher, cleaned
from beam_jobs.labelling.job import ask_teacher
from beam_jobs.labelling.prompts import prompts
from beam_jobs.labelling.strict_schema import StrictSchema
from keras_copy.errors import InputError


@pytest.fixture
def ask(chat_server, tmp_path):
    def ask(sources, deadline=float("inf"), **settings):
        questions = [json.dumps([{"role": "user", "content": source}]) for source in sources]
        teacher = ChatTeacher(chat_server.url, "a-model", **settings)
        cache = AnswerCache(tmp_path / "answers.sqlite", "a-model")
        answers = ask_teacher(teacher, questions, cache, deadline=deadline)
        return [answers.get(question) for question in questions]

    return ask


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("<think>Hm, ```x```</think>\n Ann", "Ann"),
        ("hm</think>Ann", "Ann"),
        ("<think>never ends", ""),
        ('Here it is:\n```json\n{"a": 1}\n```\nEnjoy!', '{"a": 1}'),
        ("```Ann```", "Ann"),
        ("use `ls`", "use `ls`"),
    ],
)
def test_reasoning_and_fences_come_off(reply, text):
    assert cleaned(reply) == text
    assert cleaned("```sh\nls\n```", fenced=True) == "```sh\nls\n```"


def test_each_kind_of_reply_and_only_failures_are_asked_again(chat_server, ask):
    replies = {
        "busy": iter([(429, "{}"), (503, "{}"), "at last"]),
        "long": iter([{"message": {"content": "so"}, "finish_reason": "length"}]),
        "null": iter([None, "now"]),
        "filtered": iter([{"message": {"content": "so"}, "finish_reason": "content_filter"}, "ok"]),
        "aborted": iter([{"message": {"content": "so"}, "finish_reason": "abort"}, "whole"]),
        "down": iter([(500, "{}")] * 5 + ["up"]),
        "page": iter([(200, "<html>"), "mended"]),
        "none": iter([(200, '{"choices": []}'), "some"]),
    }
    chat_server.reply = lambda body: next(replies[body["messages"][-1]["content"]])
    final = [Answer("at last"), Answer(problem="cut at a length limit")]
    problems = "refused", *["not finished"] * 2, "server error", *["not a chat completion"] * 2
    failed = [Answer(problem=x) for x in problems]
    assert ask(replies) == final + failed
    chat_server.requests.clear()
    assert ask(replies) == [*final, *map(Answer, ["now", "ok", "whole", "up", "mended", "some"])]
    assert sorted(chat_server.sources) == ["aborted", "down", "filtered", "none", "null", "page"]
    assert chat_server.keys == {"Bearer sk-secret"}


@pytest.mark.parametrize(
    ("status", "message"), [(401, "refuses the key"), (404, "teacher.model"), (500, "in a row")]
)
def test_a_failing_server_ends_the_job_with_nothing_lost_and_the_key_unsaid(
    chat_server, ask, tmp_path, status, message
):
    working, sources = chat_server.reply, [f"row {n}" for n in range(40)]
    error = status, '{"error": {"message": "bad key sk-secret"}}'
    chat_server.reply = lambda body: working(body) if len(chat_server.requests) < 6 else error
    with pytest.raises(InputError, match=message) as raised:
        ask(sources, concurrency=1)
    assert "sk-secret" not in str(raised.value)
    assert len(set(chat_server.sources)) <= 15
    chat_server.reply = working
    chat_server.requests.clear()
    assert [answer.text for answer in ask(sources)] == [source.upper() for source in sources]
    assert sorted(chat_server.sources) == sorted(sources[5:])
    assert b"sk-secret" not in (tmp_path / "answers.sqlite").read_bytes()


NAMES = {
    "type": "array",
    "items": {
        "type": "object",
        "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
        "required": ["name"],
    },
}


@pytest.mark.parametrize(
    ("refused", "kept"),
    [
        ({"response_format"}, {"max_tokens", "temperature"}),
        ({"max_tokens"}, {"max_completion_tokens", "temperature", "response_format"}),
        ({"max_tokens", "temperature"}, {"max_completion_tokens", "response_format"}),
    ],
)
def test_only_the_options_that_a_server_refuses_are_dropped(chat_server, ask, refused, kept):
    chat_server.reply = lambda body: (400, "{}") if refused & body.keys() else "[]"
    schema = StrictSchema(json.dumps(NAMES))
    assert ask("abcde", schema=schema, concurrency=1) == [Answer("[]")] * 5
    assert chat_server.sources.count("e") == 1
    assert chat_server.requests[-1].keys() == kept | {"model", "messages"}
    assert all({"max_tokens", "max_completion_tokens"} & x.keys() for x in chat_server.requests)


def test_one_rows_refusal_changes_nothing_for_the_others(chat_server, ask):
    chat_server.reply = lambda body: (400, "{}") if body["messages"][0]["content"] == "a" else "x"
    assert ask("abc", concurrency=1) == [Answer(problem="server error"), Answer("x"), Answer("x")]
    assert all({"max_tokens", "temperature"} < x.keys() for x in chat_server.requests[-2:])


def test_a_schema_is_sent_in_the_strict_form_and_its_reply_comes_back_in_the_users(
    chat_server, ask
):
    reply = {"output": [{"name": "Ann", "age": None}, {"name": "Bo", "age": 3}]}
    chat_server.reply = lambda body: json.dumps(reply)
    (answer,) = ask("a", schema=StrictSchema(json.dumps(NAMES)))
    assert json.loads(answer.text) == [{"name": "Ann"}, {"name": "Bo", "age": 3}]
    sent = chat_server.requests[0]["response_format"]["json_schema"]
    item = sent["schema"]["properties"]["output"]["items"]
    assert (sent["strict"], sent["schema"]["type"]) == (True, "object")
    assert (item["required"], item["additionalProperties"]) == (["name", "age"], False)
    jsonschema.validate(reply, sent["schema"])


def test_no_request_is_sent_during_a_pause_that_the_server_asks_for(chat_server, ask):
    chat_server.reply = lambda body: (429, "{}", {"Retry-After": "3600"})
    assert ask("abc", time.time() + 600, concurrency=1) == [None] * 3
    assert chat_server.sources == ["a"]


def test_the_key_goes_over_plain_http_only_to_this_machine(chat_server, ask, monkeypatch):
    monkeypatch.setattr(connection, "_is_loopback", lambda host: False)
    monkeypatch.setenv("no_proxy", "*")
    assert ask("a") == [Answer("A")]
    assert chat_server.keys == {"Bearer none"}


def test_the_concurrency_and_the_deadline_hold(chat_server, ask):
    together, busy, most = threading.Barrier(3), [], []

    def reply(body):
        busy.append(1)
        most.append(len(busy))
        together.wait(30)
        busy.pop()
        return "x"

    chat_server.reply = reply
    assert all(ask("abcdefghi", concurrency=3))
    assert max(most) == 3
    assert ask("jklmn", time.time() - 1, concurrency=3) == [Answer("x")] * 3 + [None] * 2


def test_a_prompt_ends_with_the_nearest_pairs_that_fit_and_never_the_sources_own():
    pairs = [("打开厨房的灯", "on"), ("play some jazz", "jazz"), ("play some blues", "blues")]

    def turns(source, **changes):
        settings = {"instruction": "Obey.", "schema": "{}", "examples": 2, "most_characters": 999}
        (prompt,) = prompts([source], pairs, **settings | changes)
        return prompt and [message["content"] for message in json.loads(prompt)]

    system, *rest = turns("play jazz")
    assert system.startswith("Obey.") and system.endswith("{}")
    assert rest == [*pairs[2], *pairs[1], "play jazz"]
    assert turns("打开灯", examples=1)[1:] == [*pairs[0], "打开灯"]
    assert turns("play some jazz", examples=1)[1:] == [*pairs[2], "play some jazz"]
    assert turns("play jazz", most_characters=len(system) + 27)[1:] == [*pairs[1], "play jazz"]
    assert turns("x" * 999) is None
