import gzip
import json
from pathlib import Path

import pytest

from keras_copy.errors import InputError
from pipeline.config import RunConfig, dump_config, load_config, parse_overrides, read_config_file
from pipeline.config.schema_files import MOST_BYTES, read_schema

SCHEMA = {"type": "object", "properties": {"城市": {"enum": ["北京市朝阳区", "上海市浦东新区"]}}}
TEXT = json.dumps(SCHEMA, ensure_ascii=False, indent=2)
DATA = {"data": {"train": "a.jsonl"}}


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("gb18030"),
        gzip.compress(TEXT.encode(), mtime=0),
    ],
)
def test_a_file_is_read_however_it_was_saved(content):
    Path("[1].json").write_bytes(content)
    assert load_config(DATA, {"decode": {"schema": "[1].json"}}).decode.schema == SCHEMA


def test_accents_are_composed_as_those_of_training_rows_are():
    Path("a.json").write_text('{"const": "Zu\u0308rich"}', encoding="utf-8")
    assert read_schema("a.json") == {"const": "Z\xfcrich"}


def test_tools_may_stand_one_on_each_line():
    Path("tools.jsonl").write_text('{"name": "a"}\n\n{"name": "b"}\n')
    assert read_schema("tools.jsonl") == [{"name": "a"}, {"name": "b"}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("type: object", "is no JSON object or array"),
        ('{\n // the type\n "type": "object"}', "line 2, column 2: JSON has no comments"),
        ('{"type": "object",}', "a comma is left"),
        ("{'type': 'object'}", "straight double quotes"),
        ("```json\n{}\n```", "Markdown fence"),
        ('{"const": True}', "lower case"),
        ('{"type": ', "ends too early"),
        ('{"type": "string", "type": "number"}', '"type" is repeated'),
        ('{"type": "array", "uniqueItems": true}', "uniqueItems"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(" " * MOST_BYTES + "{}", "larger than 1 MiB", id="large"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(content, cause):
    Path("bad.json").write_text(content)
    with pytest.raises(InputError, match=rf"bad\.json.*{cause}"):
        parse_overrides(["decode.schema=bad.json"], RunConfig)


def test_a_config_file_names_its_schema_from_its_own_folder_and_a_later_one_replaces_it():
    Path("job").mkdir()
    Path("job/schema.json").write_text(TEXT, encoding="utf-8")
    Path("job/run.yaml").write_text("decode: {schema: schema.json}")
    layers = [DATA, read_config_file(Path("job/run.yaml"))]
    assert load_config(*layers).decode.schema == SCHEMA
    for text, wanted in [('{"type": "null"}', {"type": "null"}), ("none", "none"), ("null", None)]:
        later = parse_overrides([f"decode.schema={text}"], RunConfig)
        assert load_config(*layers, later).decode.schema == wanted


def test_a_runs_config_holds_a_schema_that_is_deeper_than_yaml_may_be():
    schema = {"enum": ["on", "\u2028\x7f😀"]}
    for _ in range(8):
        schema = {"anyOf": [{"type": "object", "properties": {"a": schema}}, {"type": "null"}]}
    config = load_config(DATA, {"decode": {"schema": schema}})
    Path("config.yaml").write_text(dump_config(config), encoding="utf-8")
    assert load_config(read_config_file(Path("config.yaml"))) == config
