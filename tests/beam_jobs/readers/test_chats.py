"""Chats as pairs and as inputs."""

import json

import pytest

from beam_jobs.readers import (
    ReadSettings,
    read_column,
    read_sources,
)
from beam_jobs.readers.datasets import keeps_system


def chat(*turns, system=None):
    """Turns alternate, from the user's on."""
    roles = [("user", "assistant")[n % 2] for n in range(len(turns))]
    said = [("system", system)] * bool(system) + list(zip(roles, turns, strict=True))
    return {"messages": [{"role": role, "content": text} for role, text in said]}


def in_parts(row):
    parts = [m | {"content": [{"type": "text", "text": m["content"]}]} for m in row["messages"]]
    return {"messages": parts}


def sharegpt(row):
    names = {"system": "system", "user": "human", "assistant": "gpt"}
    turns = [{"from": names[m["role"]], "value": m["content"]} for m in row["messages"]]
    return {"source": "a forum", "conversations": turns}


def calling(*arguments):
    calls = [{"id": "1", "function": {"name": "book", "arguments": a}} for a in arguments]
    answer = {"role": "assistant", "content": None, "tool_calls": calls}
    return {"messages": [{"role": "user", "content": "a table"}, answer]}


def sources(path, **trained):
    return [row.source for row in read_sources(path, trained=ReadSettings(**trained))]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet"])
@pytest.mark.parametrize("form", [dict, in_parts, sharegpt])
def test_the_last_answer_is_the_target(write, pairs, name, form):
    turns = [("hi", "hello"), ("a", "b", "c", "d"), ("e", "f", "thanks"), ("anyone?",)]
    path = write(name, [form(chat(*row, system="Be brief.")) for row in turns])
    *found, unanswered = pairs(path)
    assert found == [("hi", "hello"), ("a | b | c", "d"), ("e", "f")]
    assert unanswered.reason == "empty target"
    assert sources(path, joiner=" / ") == ["hi", "a / b / c", "e / f / thanks", "anyone?"]
    assert list(read_column(path)) == [("hello",), ("d",), ("",), ("",)]


@pytest.mark.parametrize("indent", [None, 2])
def test_one_chat_is_one_row(write, pairs, indent):
    assert pairs(write("a.json", json.dumps(chat("a", "b"), indent=indent))) == [("a", "b")]


def test_other_wrappings(write, pairs):
    assert pairs(write("a.jsonl", [chat("a", "b")["messages"]] * 2)) == [("a", "b")] * 2
    assert pairs(write("a.json", json.dumps({"data": [chat("a", "b")] * 2}))) == [("a", "b")] * 2
    rows = [chat("a", "b") | {"system": system} for system in "xy"]
    assert pairs(write("b.jsonl", rows)) == [("x | a", "b"), ("y | a", "b")]


def test_usual_columns_go_before_a_chat(write, pairs):
    path = write("a.jsonl", [chat("a", "b") | {"input": "c", "output": "d"}])
    assert pairs(path) == [("c", "d")]
    assert pairs(path, source="chat_source", target="chat_target") == [("a", "b")]


def test_one_different_system_turn_anywhere_keeps_them_all(write, pairs, tmp_path):
    write("set/1.jsonl", [chat("a", "b", system="Shorten.")])
    write("set/2.jsonl", [chat("a", "b", system="Shorten.")] * 200 + [chat("a", "b")])
    assert pairs(tmp_path / "set") == [("Shorten. | a", "b")] * 201 + [("a", "b")]
    assert keeps_system(str(tmp_path / "set"), ReadSettings()) is True
    assert keeps_system(str(tmp_path / "set/1.jsonl"), ReadSettings()) is False
    assert keeps_system(write("a.csv", "a,b\n"), ReadSettings()) is None


def test_spacing_does_not_make_system_turns_differ(write, pairs):
    rows = [chat("a", "b", system=system) for system in ("Be brief.", " Be\xa0brief.\n")]
    assert pairs(write("a.jsonl", rows)) == [("a", "b")] * 2


def test_inputs_follow_the_training_set_and_not_each_other(write):
    alike = write("a.jsonl", [chat("a", system="Shorten.")])
    assert sources(alike, keep_system=True) == ["Shorten. | a"]
    unlike = write("b.jsonl", [chat("a", system="Shorten."), chat("b", system="Expand.")])
    assert sources(unlike, keep_system=False) == ["a", "b"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet"])
@pytest.mark.parametrize("stored", [json.dumps, dict])
def test_tool_calls_become_json(write, pairs, name, stored):
    first, second = {"seats": 2, "at": "北京", "code": "7"}, {"quiet": True, "near": [1.5]}
    path = write(name, [calling(stored(first)), calling(stored(first), stored(second))])
    one, two = (target for _, target in pairs(path))
    assert json.loads(one) == {"name": "book", "arguments": first} and "北京" in one
    assert json.loads(two) == [{"name": "book", "arguments": a} for a in (first, second)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (calling('{"seats": '), "arguments in JSON"),
        (chat([{"type": "image_url", "image_url": {"url": "a.png"}}], "b"), "other than text"),
        ({"messages": "hello"}, "not a list of turns"),
    ],
)
def test_a_chat_that_is_not_text_is_rejected(write, pairs, row, cause):
    sound, rejected = pairs(write("a.jsonl", [chat("a", "b"), row]))
    assert sound == ("a", "b") and rejected.line == 2 and cause in rejected.detail


@pytest.mark.parametrize("role", ["assistant", "function_call"])
def test_calls_before_a_reply_are_noticed_and_can_be_taken(write, pairs, caplog, role):
    call = '{"name": "book", "arguments": {"seats": 2}}'
    row = calling('{"seats": 2}')
    if role == "function_call":
        row["messages"][1] = {"role": role, "content": call}
    row["messages"] += [{"role": "tool", "content": "ok"}, {"role": "assistant", "content": "Done"}]
    path = write("a.jsonl", [chat("hi", "hello"), row, row])
    assert pairs(path, tool_calls=True) == [("hi", "[]"), ("a table", call), ("a table", call)]
    assert sources(path, tool_calls=True) == ["hi", "a table", "a table"]
    assert pairs(path, tool_calls=False)[1][1] == "Done" and not caplog.messages
    assert pairs(path)[1][1] == "Done"
    [notice] = caplog.messages
    assert "line 2" in notice and "--set read.tool_calls=true" in notice
