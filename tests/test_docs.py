"""The manual's Python examples run as the pages have them, and its links and paths lead somewhere.

Each test supplies what its example takes for granted, such as `pairs` or a run folder.
"""

import json
import re
import runpy
import shutil
import tarfile
from pathlib import Path
from unittest.mock import create_autospec

import numpy as np
import pytest

import keras_copy
import serving
from keras_copy.text.vocabulary.ids import UNK
from serving.repository import Repository
from serving.runtime.prediction import Edit
from serving.server.app import Server
from serving.server.settings import ServerSettings
from tests.s3_server import bucket, s3_server  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
TESTED = {"confidence": 1, "editing": 2, "library": 2, "mechanisms": 1}
TESTED |= {"releases": 1, "extraction": 1, "serving": 1}
"""How many Python examples of each page the tests below run."""
SIZES = ("embedding_size", "encoder_size", "decoder_size", "attention_size", "head_size")


def read(page):
    return (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")


def blocks(text, language="python"):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)


def run(page, index=0, instead=None, **names):
    """Run an example with these `names` set, and return all names. `instead` replaces addresses."""
    code = blocks(read(page))[index]
    for old, new in (instead or {}).items():
        assert old in code
        code = code.replace(old, str(new))
    exec(compile(code, f"docs/{page}.md, example {index + 1}", "exec"), names)
    return names


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def one_step(eager, monkeypatch):
    """`fit` builds a narrow model, and trains it for one step."""
    model = keras_copy.ModelSettings(**dict.fromkeys(SIZES, 8), self_attention_layers=0)
    cheap = {"model": model, "train": keras_copy.TrainSettings(steps=1), "quiet": True}
    fit = keras_copy.fit
    monkeypatch.setattr(keras_copy, "fit", lambda *x, **given: fit(*x, **cheap | given))
    monkeypatch.setattr("keras_copy.recipe.fitting.calibrate", lambda model, dev: None)


def unpack(name):
    with tarfile.open(ROOT / f"tests/releases/4b55a2c/{name}.tar.xz") as archive:
        archive.extractall(filter="data")
    Path("RUN").symlink_to(f"{name}/run")


def test_every_example_has_a_test():
    found = {page.stem: len(blocks(page.read_text(encoding="utf-8"))) for page in PAGES}
    assert {name: count for name, count in found.items() if count} == TESTED


def test_from_pairs_to_an_exported_model(capsys, main_signature_only, monkeypatch):
    """With a small model. Of the SavedModel's export, tested elsewhere, only the call counts."""
    off = dict.fromkeys(["self_attention_layers", "selection_loss", "language_loss", "repeats"], 0)
    model = keras_copy.ModelSettings(**dict.fromkeys(SIZES, 32), **off)
    fit, export = keras_copy.fit, create_autospec(serving.export_saved_model)

    def fit_small(pairs, train):
        train = train.model_copy(update={"validations": 1, "batch_size": 16, "learning_rate": 0.02})
        return fit(pairs, model=model, train=train, augment=False, quiet=True)

    monkeypatch.setattr(keras_copy, "fit", fit_small)
    monkeypatch.setattr("keras_copy.recipe.fitting.calibrate", lambda model, dev: None)
    monkeypatch.setattr(serving, "export_saved_model", export)
    run("library")
    output = capsys.readouterr().out
    assert output.startswith("Refund ZK77 [") and output.endswith("(20, 22), (22, 24)]\n")
    export.assert_called_once()


def test_training_with_plain_keras(finished_run, eager, monkeypatch):
    Path("RUN").symlink_to(finished_run.folder / "run")
    read_records = keras_copy.read_records
    monkeypatch.setattr(keras_copy, "read_records", lambda files: read_records(files).take(40))
    model = run("library", 1)["model"]
    assert int(model.optimizer.iterations) == 2
    assert 0 < model.history.history["loss"][0] < np.inf


def test_a_head_in_your_own_model():
    draw = np.random.default_rng(0)
    names = run(
        "mechanisms",
        vocabulary_size=10,
        encoded=draw.normal(size=(1, 3, 8)).astype("float32"),
        decoded=draw.normal(size=(1, 3, 8)).astype("float32"),
        source_ids=np.array([[5, 10, 0]], "int32"),
        target_ids=np.array([[7, 10, 11]], "int32"),
    )
    generate, copy = (np.array(x)[0] for x in names["scores"])
    expected = [generate[0, 7], copy[1, 1], generate[2, UNK]]  # The last is out of reach.
    np.testing.assert_allclose(-np.array(names["loss"])[0], expected, atol=1e-5)


def test_an_editing_model_from_python(one_step):
    pairs = [(f"the the box {n}", f"the box {n}") for n in range(60)]
    names = run("editing", pairs=pairs, document="the box 7")
    assert names["model"].graph().describe()["task_name"] == "editing"


def test_applying_the_edits_gives_the_output():
    shown = json.loads(blocks(read("editing"), "json")[0])
    edits = tuple(Edit(tuple(edit["span"]), edit["text"]) for edit in shown["edits"])
    prediction = serving.Prediction(shown["text"], 0.0, False, (), edits=edits)
    names = run("editing", 1, prediction=prediction, text="She go to the market")
    assert names["text"] == shown["text"]


def test_calibrating_before_an_export(finished_run, monkeypatch):
    """The exports only check their arguments here, since tests/serving writes both."""
    monkeypatch.syspath_prepend(finished_run.folder)
    __import__("users_head")
    exports = [create_autospec(f) for f in (serving.export_saved_model, serving.convert_to_tflite)]
    for export in exports:
        monkeypatch.setattr(serving, export.__name__, export)
    model = keras_copy.load_model(finished_run.folder / "run/model.keras")
    given = {"keras_copy": keras_copy, "serving": serving, "dev_pairs": finished_run.pairs[:100]}
    decode = run("confidence", model=model, **given)["decode"]
    confidence = model.graph(decode).describe()["confidence"]
    assert confidence["rows"] == 100 and confidence["threshold"] is not None
    assert all(decode in export.call_args.args for export in exports)


def test_reading_the_fields_of_a_call(capsys, monkeypatch):
    """The model of the page takes minutes to train, so a smaller one gives the page's call."""
    unpack("calls")
    text = 'a 12 minute timer called the "good" rice'
    call = blocks(read("extraction"), "json")[-1].strip()
    words = re.findall(r"\w+|\S", call.replace("\\", ""))
    spans = [(2, 4) if word == "12" else None for word in words]
    spans[-8:-3] = [word.span() for word in re.finditer(r"\w+|\S", text)][-5:]
    answer = serving.Prediction(call, 0.0, False, tuple(map(serving.Token, words, [1] * 99, spans)))
    monkeypatch.setattr(serving.Predictor, "predict", lambda self, texts: iter([answer]))
    run("extraction")
    assert f"```\n{capsys.readouterr().out}```" in read("extraction")


def test_the_client(finished_run, capsys):
    cold = shutil.ignore_patterns("*warmup*")  # Those requests take seconds.
    shutil.copytree(finished_run.folder / "run/serving", "serving", ignore=cold)
    with Server("serving", ServerSettings(port=0, rest_port=0)) as server:
        names = run("serving", instead={"127.0.0.1:8500": server.grpc_address})
    answer, alternatives = capsys.readouterr().out.splitlines()
    [expected] = serving.load("serving/1").predict(["Please refund order ZK-77310."])
    assert names["prediction"].text == expected.text and answer.startswith(expected.text)
    assert repr(expected.text) in alternatives


def test_following_a_repository_on_s3(bucket, monkeypatch):  # noqa: F811
    monkeypatch.setattr("serving.repository.verify", lambda folder: None)
    Path("export").mkdir()
    Path("export/saved_model.pb").write_text("the served model")
    Repository(url := f"s3://{bucket.name}/models").push("export")
    for _ in range(2):
        run("releases", instead={"/srv/models/copy": "local", "s3://my-bucket/models": url})
    assert Repository("local").versions() == [1]
    assert Path("local/1/saved_model.pb").read_text() == "the served model"


def test_the_python_page_lists_every_name_of_the_packages():
    rows = [line.split("|")[1] for line in read("library").splitlines() if line.startswith("| `")]
    assert set(re.findall(r"`(\w+)`", " ".join(rows))) == {*keras_copy.__all__, *serving.__all__}


def test_the_config_page_is_current():
    script, page = runpy.run_path(str(ROOT / "scripts/config_reference.py")), read("config")
    assert page == script["refreshed"](page), script["MARKER"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    folders = "keras_copy|beam_jobs|pipeline|tests|scripts|examples|benchmarks"
    paths = re.findall(rf"[` ]((?:{folders})/[\w./]*[\w/]|serving/[\w/]+\.py)[` ]", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
