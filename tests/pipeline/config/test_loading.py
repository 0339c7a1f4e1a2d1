import re
from pathlib import Path

import pytest

from beam_jobs.readers import limited_yaml
from keras_copy.errors import InputError
from keras_copy.storage.migrations import earlier_defaults
from pipeline.config import (
    RunConfig,
    dump_config,
    load_config,
    parse_overrides,
    preset_names,
    read_config_file,
    read_preset,
)

DATA = {"data": {"train": "/data/pairs.csv"}}
DEEP_BY_ALIASES = b"k0: &k0 x\n" + b"".join(
    b"k%d: &k%d [*k%d]\n" % (i + 1, i + 1, i) for i in range(30)
)
WIDE_BY_ALIASES = b"k0: &k0 {a: 1}\n" + b"".join(
    b"k%d: &k%d {<<: [%s]}\n" % (i + 1, i + 1, b"*k%d, " % i * 30) for i in range(8)
)


def with_settings(*assignments):
    return load_config(DATA, parse_overrides(assignments, RunConfig))


def test_values_take_their_fields_types():
    config = with_settings(
        "train.learning_rate=1e-3",
        "model.coverage=true",
        "model.mechanism=none",
        "decode.banned=[no, 007, 'a, b']",
        "read.source=2",
        "read.joiner= [SEP] ",
        "evaluate.dev_rows=null",
        "release.thresholds.rougeL=40",
        "release.thresholds={bleu: 20}",
    )
    assert (config.train.learning_rate, config.model.coverage) == (0.001, True)
    assert config.model.mechanism == "none"
    assert config.decode.banned == ("no", "007", "a, b")
    assert (config.read.source, config.read.joiner) == (("2",), " [SEP] ")
    assert config.evaluate.dev_rows is None
    assert config.release.thresholds == {"rougeL": 40, "bleu": 20}


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("decode.beem=3", "decode.beem is not a setting. Did you mean decode.beam?"),
        ("beam=3", "Did you mean decode.beam?"),
        ("training.minutes=3", "Did you mean train.minutes?"),
        ("decode.zzz=3", "Choose from decode.beam, "),
        ("decode=3", "decode='3': this is a section"),
        ("decode.beam=0", "decode.beam='0': it must be greater than or equal to 1"),
        ("decode.beam", "write key=value"),
        ("decode.banned=[a", "write a list as [a, b]"),
        ("train.minutes=nan", "train.minutes='nan': it must be a finite number"),
        ("model.encoder=cnn", "model.encoder='cnn': it must be 'gru'"),
        ("model.mechanism=pointy", "model.mechanism='pointy': choose one of pointer, "),
        ("model.mechanism=absent.heads:Head", "there is no module absent.heads"),
        ("model.frozen_layers=2", "set pretrained"),
        ("model.decoder_layers=2", "set decoder_layers to 1"),
        ("init_from=/no/such/run", "/no/such/run does not exist"),
        pytest.param("decode.banned=" + "[" * 9000, "decode.banned: values are nested", id="deep"),
        pytest.param("a." * 5000 + "a=1", "write key=value", id="deep key"),
        ("decode.banned=[\udcff]", "write a list as [a, b]"),
        ("decode.banned=[&a [*a]]", "write a list as [a, b]"),
        ("data.train=", "Give --train FILE"),
    ],
)
def test_a_mistake_names_the_field_and_the_remedy(assignment, message):
    with pytest.raises(InputError, match=re.escape(message)):
        with_settings(assignment)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"train:\n  minutes: 1\n\tseed: 2", "line 3"),
        (b"- a\n- b", "must hold settings by section"),
        (b"a: \xff\xfe\xfd", "UTF-8"),
        (b"format_version: 99", "Upgrade keras-copy"),
        (b"a: !!python/name:os.getcwd", "line 1"),
        pytest.param(b"a: " + b"[" * 9000, "line 1: values are nested more than 20", id="deep"),
        pytest.param(DEEP_BY_ALIASES, "nested more than 20", id="deep by aliases"),
        pytest.param(WIDE_BY_ALIASES, "aliases stand for over 100,000", id="wide by aliases"),
        pytest.param(b"a: &a " + b"x" * 60_000 + b"\nb: [*a, *a]", "line 2: aliases", id="long"),
        (b"a: &a [*a]", r"the alias \*a names no value"),
        (b"train:\n  steps: 2031-02-30", "line 2: YAML takes the value for a timestamp"),
        (b"a: !!bool perhaps", "line 1: YAML takes the value for a bool"),
        (b"a: !!timestamp x", "line 1: YAML takes the value for a timestamp"),
        pytest.param(b"a: 0x" + b"f" * 9000, "more than 100 digits", id="long number"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "bad.yaml").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.yaml.*{message}"):
        read_config_file(tmp_path / "bad.yaml")


def test_a_file_that_never_ends_or_has_too_many_values_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="/dev/zero is larger than 16 MiB"):
        read_config_file(Path("/dev/zero"))
    monkeypatch.setattr(limited_yaml, "MOST_VALUES", 50)
    (tmp_path / "c.yaml").write_text("decode: {banned: [" + "a, " * 50 + "]}")
    with pytest.raises(InputError, match=r"c\.yaml, line 1: there are more than 50 values"):
        read_config_file(tmp_path / "c.yaml")


def test_ordinary_aliases_work_in_a_file_from_notepad(tmp_path):
    text = "decode:\r\n  banned: &names [Ada, 周杰伦 🙂]\r\n  names: *names\r\n"
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
        decode = load_config(DATA, read_config_file(tmp_path / "c.yaml")).decode
        assert decode.names == decode.banned == ("Ada", "周杰伦 🙂")


def test_a_message_shows_only_the_start_of_a_long_value():
    with pytest.raises(InputError, match=r"^decode\.beam='x{199}…: "):
        with_settings("decode.beam=" + "x" * 9000)


def test_names_can_come_from_a_file(tmp_path):
    (tmp_path / "names.txt").write_bytes("Smith, Jones & Co\r\n\r\n周杰伦\r\n".encode("utf-16"))
    layer = parse_overrides([f"decode.names=@{tmp_path}/names.txt"], RunConfig)
    assert layer == {"decode": {"names": ["Smith, Jones & Co", "周杰伦"]}}


def test_later_layers_win_key_by_key_and_the_later_budget_holds():
    first = {"train": {"steps": 5, "seed": 7}, "decode": {"beam": 2}}
    train = load_config(DATA, first, {"train": {"minutes": 2}}).train
    assert (train.steps, train.minutes, train.seed) == (None, 2, 7)


def test_paths_start_from_the_file_that_names_them(tmp_path, monkeypatch):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/c.yaml").write_text("data: {train: 'a.src,a.tgt', dev: 's3://b/c'}\nmodel:\n")
    monkeypatch.chdir(tmp_path)
    data = load_config(read_config_file(Path("sub/c.yaml")), {"data": {"test": "t.csv"}}).data
    assert data.train == f"{tmp_path}/sub/a.src,{tmp_path}/sub/a.tgt"
    assert (data.dev, data.test) == ("s3://b/c", f"{tmp_path}/t.csv")


def test_the_saved_config_loads_as_the_same_config(tmp_path):
    config = with_settings("train.steps=9", "decode.banned=[no, 不]", "read.joiner=\n")
    (tmp_path / "config.yaml").write_text(dump_config(config), encoding="utf-8")
    assert load_config(read_config_file(tmp_path / "config.yaml")) == config


def test_every_preset_loads_and_changes_something():
    assert preset_names()
    for name in preset_names():
        assert load_config(read_preset(name), DATA) != load_config(DATA), name
    with pytest.raises(InputError, match="Choose from"):
        read_preset("../config")


@pytest.mark.parametrize(
    ("named", "earlier", "expected"),
    [
        (None, None, "span"),
        ("pointer-generator", None, "pointer-generator"),
        (None, "pointer-generator", "pointer-generator"),
        (None, "copynet", "span"),
    ],
)
def test_a_new_run_copies_spans_and_an_earlier_one_keeps_its_mechanism(named, earlier, expected):
    layer = DATA | ({"model": {"mechanism": named}} if named else {})
    config = load_config(earlier_defaults({"model": {"mechanism": earlier}}), layer)
    assert config.model.mechanism == expected
