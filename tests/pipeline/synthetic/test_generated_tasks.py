import gzip
import json
import re
from collections import Counter

import jsonschema
import pytest

from pipeline.cli import main
from pipeline.metrics import tokenize
from pipeline.synthetic import TEXT_TASKS, generate, symbols


def run_generate(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["generate", *map(str, arguments)])
    return stop.value.code


@pytest.mark.parametrize("task", TEXT_TASKS)
def test_the_seed_decides_the_rows(task):
    assert list(generate(task, 20, 1)) == list(generate(task, 20, 1)) != list(generate(task, 20, 2))


def test_messages_need_only_copying_and_a_few_fixed_words():
    rows = list(generate("messages", 3000, 0))
    generated = {w for r in rows for w in set(tokenize(r["target"])) - set(tokenize(r["source"]))}
    assert len(generated) < 60
    assert not any(re.search(r"\d", word) for word in generated)
    assert all(any(mark in row["target"] for row in rows) for mark in ("O'", "Mc", "@", "€", "元"))


def test_commands_fit_their_tools_and_use_every_argument(tmp_path):
    out, file = tmp_path / "rows.jsonl", tmp_path / "tools.json"
    assert run_generate("commands", "--count", 600, "--out", out, "--tools", file) == 0
    tools = {
        t["function"]["name"]: t["function"]["parameters"] for t in json.loads(file.read_text())
    }
    used = set()
    for row in map(json.loads, out.read_text().splitlines()):
        name, arguments = json.loads(row["target"]).values()
        jsonschema.Draft202012Validator(tools[name]).validate(arguments)
        for key, value in arguments.items():
            used.add((name, key))
            if tools[name]["properties"][key].get("x-copied"):
                assert str(value) in row["source"]
    assert used == {(name, key) for name in tools for key in tools[name]["properties"]}


def test_another_seed_brings_new_names_and_codes():
    seen = {word for row in generate("messages", 10_000, 0) for word in tokenize(row["source"])}
    fresh = Counter(w for row in generate("messages", 500, 1) for w in set(tokenize(row["target"])))
    details = [word for word, rows in fresh.items() if len(word) > 5 and rows == 1]
    assert len(details) > 500
    assert sum(word in seen for word in details) < 0.03 * len(details)


@pytest.mark.parametrize("seed", [0, 1])
def test_every_seed_follows_the_same_rules(seed):
    rules = symbols.make_rules()
    assert Counter(rule.type for rule in rules) == dict.fromkeys(symbols.RULE_TYPES, 40)
    for rule, row in zip(rules, generate("rules", 200, seed), strict=True):
        pattern = " ".join([*rule.source, "=", *rule.target])
        for name in "xy":
            pattern = pattern.replace(name, "@", 1).replace(name, f"(?P={name})")
            pattern = pattern.replace("@", rf"(?P<{name}>s\d+( s\d+){{0,14}})")
        assert re.fullmatch(pattern, f"{row['source']} = {row['target']}")
        assert tokenize(row["source"]) == row["source"].split()
        assert row["type"] == rule.type


def test_rarest_word_needs_a_pointer_as_often_as_theory_says():
    rows = list(generate("rarest", 5000, 0))
    assert all(r["target"] == max(r["source"].split(), key=lambda w: int(w[1:])) for r in rows)
    expected = 1 - ((1 - 0.998**540) / (1 - 0.998**600)) ** 7
    assert sum(row["type"] == "pointer" for row in rows) / 5000 == pytest.approx(expected, abs=0.02)


def test_command_writes_the_same_gzip_twice(tmp_path):
    files = [tmp_path / "a.jsonl.gz", tmp_path / "b.jsonl.gz"]
    assert [run_generate("messages", "--count", 9, "--out", file) for file in files] == [0, 0]
    assert files[0].read_bytes() == files[1].read_bytes()
    with gzip.open(files[0]) as lines:
        assert list(map(json.loads, lines)) == list(generate("messages", 9))


@pytest.mark.parametrize(
    "arguments",
    [
        ["maze"],
        ["rules", "--tools", "t.json"],
        ["rules", "--points", "5"],
        ["hull", "--points", "9-5"],
    ],
)
def test_command_refuses_mistakes_and_writes_nothing(arguments, tmp_path):
    assert run_generate(*arguments, "--count", 1, "--out", tmp_path / "x") == 2
    assert not list(tmp_path.iterdir())
