"""Bundles of trained models, as an app's developer gets them. A tagger's is tested beside it."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import serving
from beam_jobs.prepare.stored_rows import read_split
from pipeline.bundle.writing import FILES
from pipeline.cli import main
from tests.bundles import assert_same_answers, inputs_like, page_of, typed

ROOT = Path(__file__).parents[2]
MARKUP = "</textarea><img src=x onerror=alert(1)>"


def bundle(*arguments):
    with pytest.raises(SystemExit) as end:
        main(["bundle", *map(str, arguments)])
    return end.value.code


def released(name, folder):
    (path,) = ROOT.glob(f"tests/releases/*/{name}.tar.xz")
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter="data")
    return folder / name / "run"


def dev_sources(run):
    return [row.source for row in read_split(run / "records", "dev")]


def test_free_text(in_finished_run, finished_run, main_signature_only, browser, tmp_path, capsys):
    out, sources = tmp_path / "my app", [source for source, _ in finished_run.pairs]
    (tmp_path / "cases.jsonl").write_text(json.dumps({"source": MARKUP}))
    assert bundle("run", "--out", out, "--input", tmp_path / "cases.jsonl") == 0
    assert f"--bind 127.0.0.1 --directory '{out}'" in capsys.readouterr().out
    assert sorted(file.name for file in out.iterdir()) == sorted(FILES)
    held = b"".join(file.read_bytes() for file in out.iterdir())
    assert not [x for x in sources if x.encode() in held] and str(Path.cwd()).encode() not in held
    assert " dev | `exact_text` | " in (out / "README.md").read_text()

    cases = json.loads((out / "cases.json").read_bytes())
    found = serving.load(out / "model.tflite").predict(case["input"] for case in cases)
    assert [json.loads(json.dumps(x.to_json())) for x in found] == [x["output"] for x in cases]
    bare = ROOT / ".venv-litert-oldest/bin/python"  # It has LiteRT alone.
    command = [bare if bare.exists() else sys.executable, "-I", out / "model.py", "请联系鲲鹏"]
    assert json.loads(subprocess.check_output(command))["text"] == "给鲲鹏打电话。"

    with page_of(browser, out, local=False) as page:
        assert page.input_value("textarea") == MARKUP
        assert typed(page, "请联系鲲鹏").locator("mark").all_text_contents() == ["鲲", "鹏"]
        typed(page, MARKUP * 9)
        assert "too long" in page.inner_text("#notice")
        answers = assert_same_answers(page, out, inputs_like(sources))
    assert {answer["truncated"] for answer in answers} == {True, False}

    (out / "model.tflite").write_bytes(b"damaged")
    with page_of(browser, out) as page:
        assert "could not be loaded" in page.inner_text("#notice")


def test_editing(main_signature_only, browser, tmp_path):
    run, out = released("editing", tmp_path), tmp_path / "app"
    assert bundle(run, "--out", out) == 0
    with page_of(browser, out) as page:
        answers = assert_same_answers(page, out, texts := inputs_like(dev_sources(run)))
        text, answer = next(x for x in zip(texts, answers, strict=True) if x[1]["edits"])
        shown = typed(page, text)
        assert (
            shown.locator("del, ins").count()
            and shown.locator("p").last.text_content() == answer["text"]
        )
    assert max(len(answer["edits"]) for answer in answers) > 3


def test_json_by_the_search(main_signature_only, browser, tmp_path):
    run, out = released("calls", tmp_path), tmp_path / "app"
    assert bundle(run, "--out", out, "--quantize=none") == 0
    with page_of(browser, out) as page:
        answers = assert_same_answers(page, out, inputs_like(dev_sources(run))[20:60])
    assert {bool(x["span"]) for answer in answers for x in answer.get("fields", ())} == {
        True,
        False,
    }
    assert "## Schema" in (out / "README.md").read_text()


def test_point_sets_and_a_folder_of_the_users_own_are_refused(finished_run, tmp_path, capsys):
    assert bundle(released("hull", tmp_path), "--out", tmp_path / "app") == 2
    assert "point sets" in capsys.readouterr().err
    shutil.copy(ROOT / "README.md", tmp_path)
    assert bundle(finished_run.folder / "run", "--out", tmp_path) == 2
    assert "has a README.md" in capsys.readouterr().err
