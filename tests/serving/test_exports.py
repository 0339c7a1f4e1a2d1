"""One trained model, as a SavedModel and as a TFLite file."""

import json
import os
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import keras_copy as kc
import serving
from pipeline.cli import main
from serving.runtime.model import Model, as_text
from serving.runtime.prediction import read_provenance

pytestmark = pytest.mark.usefixtures("in_finished_run")

ROOT = Path(__file__).parents[2]
SAVED, DEVICE = "run/serving/1", "run/model.tflite"
EXPECTED = {
    "please call Zoë O'Neil about 71.25": "Call Zoë O'Neil: $71.25",
    "please call McKay about 3.14": "Call McKay: $3.14",
    "👍 please call Xiu about ５００": "Call Xiu: $５００",
    "请联系鲲鹏": "给鲲鹏打电话。",
}
AWKWARD = [
    "",
    " \n",
    "\x00",
    "x" * 100_000,
    "好" * 5000,
    "\ud800 a",
    "İß ǅ\u0301 👩‍👩‍👧",
    "<unk> </s>",
]


@pytest.fixture
def saved(in_finished_run):
    return serving.load(SAVED, engine="tensorflow")


@pytest.fixture
def device(in_finished_run):
    return serving.load(DEVICE)


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert (one.text, one.truncated) == (other.text, other.truncated)
        assert [(t.text, t.span) for t in one.tokens] == [(t.text, t.span) for t in other.tokens]
        assert one.score == pytest.approx(other.score, abs=1e-3)


def test_unseen_names_come_back_as_the_source_spelled_them(saved):
    assert [p.text for p in saved.predict(EXPECTED)] == list(EXPECTED.values())


def test_spans_count_code_points_of_the_whole_input(saved):
    source = "😀" + " " * 1000 + "please call McKay about 3.14"
    (prediction,) = saved.predict([source])
    assert prediction.truncated
    spans = {token.text: token.span for token in prediction.tokens}
    assert (spans["Kay"], spans["14"], spans["$"]) == ((1015, 1018), (1027, 1029), None)


def test_the_keras_file_reloads_in_a_fresh_process():
    script = """
import sys, keras_copy, tensorflow as tf
tf.config.run_functions_eagerly(True)
print(*keras_copy.Writer(keras_copy.load_model(sys.argv[1])).predict(sys.argv[2:]))
"""
    command = [sys.executable, "-c", script, f"{SAVED}/assets.extra/model.keras", "请联系鲲鹏"]
    assert subprocess.check_output(command, text=True).strip() == "给鲲鹏打电话。"


@pytest.mark.parametrize("export", ["saved", "device"])
def test_a_row_does_not_depend_on_its_batch(export, request):
    model, sources = request.getfixturevalue(export), [*EXPECTED, *AWKWARD, "a"]
    alone = [next(model.predict([source])) for source in sources]
    assert_same(model.predict(sources), alone)
    assert_same(model.predict(sources[::-1]), alone[::-1])
    unsorted = model._run_texts("provenance", sources[:5] * 4)
    assert_same(map(read_provenance, unsorted), alone[:5] * 4)
    assert all(np.isfinite(p.score) and "<unk>" not in p.text.replace(" ", "") for p in alone[:-2])
    assert alone[len(EXPECTED)].text == ""


def test_a_batch_in_the_file_is_flagged_and_declined_as_single_rows_are():
    runners = Model(DEVICE).runners
    size = runners["serving_default"].get_input_details()["source"]["shape"][0]
    texts = ["", "请联系鲲鹏", " " * (size - 2) + "a", " " * (size - 1) + "a", "a\0b"]
    codes = np.array(texts).view(np.int32).reshape(len(texts), -1)
    together = runners["batch"](source=codes)
    assert together["truncated"].tolist() == [0, 0, 0, 1, 0] and together["declined"][0]
    for row, source in enumerate(codes):
        alone = runners["serving_default"](source=source)
        assert alone.keys() == together.keys()
        assert as_text(alone["text"]) == as_text(together["text"][row])
        for name in ("confidence", "declined", "cut", "count"):
            assert alone[name][0] == pytest.approx(together[name][row], abs=1e-3)


def test_invalid_utf8_and_an_empty_batch_get_results(saved):
    session = saved.engine
    rows = np.array([b"\xff\xfe\xe4\xb8", "请联系鲲鹏".encode(), b"\x80" * 10**6], object)
    texts = [text.decode() for text in session.run("provenance", {"source": rows})["text"]]
    assert texts[1] == "给鲲鹏打电话。"
    assert session.run("provenance", {"source": rows[:0]})["text"].shape == (0,)


def test_tflite_gives_the_saved_models_outputs(saved, device, finished_run):
    sources = [*EXPECTED, *AWKWARD, *(source for source, _ in finished_run.pairs[:40])]
    assert_same(device.predict(sources), saved.predict(sources))


def test_alternatives_are_distinct_and_sorted(saved, device):
    source, expected = next(iter(EXPECTED.items()))
    texts, scores = zip(*saved.alternatives(source), strict=True)
    assert (texts[0], len(set(texts)), list(scores)) == (expected, len(texts), sorted(scores)[::-1])
    assert [text for text, _ in device.alternatives(source)] == list(texts) and texts[1:]


def test_tflite_has_builtin_ops_and_fixed_shapes_for_one_text():
    interpreter = Interpreter(DEVICE)
    assert not [op for op in interpreter._get_ops_details() if op["op_name"].startswith("Flex")]
    for name in interpreter.get_signature_list().keys() - {"batch"}:
        runner = interpreter.get_signature_runner(name)
        for detail in (runner.get_input_details() | runner.get_output_details()).values():
            assert min(detail["shape_signature"]) > 0


@pytest.mark.parametrize("runtime", ["newest", "oldest"])
def test_the_example_runner_needs_only_litert(runtime):
    python = ROOT / f".venv-litert-{runtime}" / "bin" / "python"
    if not python.exists():
        pytest.skip(f"{python} is missing; `make test` installs it on Linux x86-64")
    command = [python, ROOT / "examples/run_tflite.py", DEVICE, "请联系鲲鹏"]
    environment = os.environ | {"PYTHONUTF8": "1"}
    assert subprocess.check_output(command, env=environment).decode().strip() == "给鲲鹏打电话。"


def test_search_settings_change_without_training_and_hold_for_copied_words(eager):
    decode = {"banned": ["MCKAY :"], "max_characters": 18, "block_ngrams": 1, "beam": 3}
    decode |= {"coverage_penalty": 0.01, "switch": "hard"}
    found = list(serving.load(SAVED, decode).predict(EXPECTED))
    assert all(0 < len(p.text) <= 18 and "McKay:" not in p.text for p in found)
    assert found[-1].text == "给鲲鹏打电话。"


def test_an_export_never_replaces_other_files(tmp_path):
    model = kc.load_model("run/model.keras")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(kc.InputError, match="not a SavedModel"):
        serving.export_saved_model(model, tmp_path)
    with pytest.raises(kc.InputError, match="not a whole TFLite file"):
        serving.load(tmp_path / "notes.txt")


def test_any_text_gives_the_same_on_the_device(saved, device):
    @settings(max_examples=40, deadline=None, derandomize=True)
    @given(st.text(max_size=40))
    def compare(text):
        assert_same(device.predict([text]), saved.predict([text]))

    compare()


def test_keywords_are_the_copied_phrases_with_their_spans(saved):
    sources = ["😀 please call Zoe McKay about 3.14", "请联系鲲鹏", "", "!?", *AWKWARD[2:5]]
    found = list(saved.keywords(sources))
    assert [row[0].text for row in found[:2]] == ["Zoe McKay", "鲲鹏"]
    assert found[2] == found[3] == []
    for source, row in zip(sources, found, strict=True):
        weights = [keyword.weight for keyword in row]
        assert weights == sorted(weights, reverse=True)
        assert sum(weights) == pytest.approx(float(bool(row)), abs=1e-3)
        assert [source[slice(*keyword.span)] for keyword in row] == [k.text for k in row]
        assert [k.text for k in next(saved.keywords([source]))] == [k.text for k in row]


def test_the_transformer_survives_cloning_and_pickling():
    transformer = serving.KeywordTransformer(SAVED, top=1)
    assert transformer.fit_transform(["请联系鲲鹏"]) == ["鲲鹏"]
    again = pickle.loads(pickle.dumps(transformer))
    assert again.get_params() == clone(transformer).get_params()
    (weights,) = transformer.set_params(output="weights").transform(["请联系鲲鹏"])
    assert list(weights) == ["鲲鹏"]


def test_the_example_classifies_by_keywords(tmp_path, monkeypatch, capsys):
    rows = [
        {"source": f"please call {n} about {i}", "label": n} for i in range(5) for n in ("Al", "Bo")
    ]
    file = tmp_path / "rows.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    monkeypatch.setattr(sys, "argv", ["classify.py", "run", str(file), str(file)])
    runpy.run_path(str(ROOT / "examples/classify.py"))
    assert capsys.readouterr().out == "accuracy 1.000\n"


@pytest.mark.parametrize(("name", "maps"), [(SAVED, 2), (DEVICE, 0)])
def test_explain_marks_the_source_of_each_copied_word(tmp_path, name, maps):
    with pytest.raises(SystemExit, match="0"):
        main(["explain", name, "请联系鲲鹏", "", "--out", str(tmp_path / "a.html")])
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert '请联系<span data-begin="3">鲲</span><span data-begin="4">鹏</span>' in page
    assert page.count('class="map"') == maps
