"""Which modules a config, a run folder or a model may have imported.

Each module here leaves a file named `ran` when it is imported.
"""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import keras_copy as kc
import serving
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS
from pipeline.cli import main
from pipeline.config import load_config
from pipeline.own_heads import locate_head

HEAD = "from keras_copy import CopyNet\nclass Head(CopyNet): pass\n"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The current folder, with a run folder `theirs` in it."""
    (tmp_path / "theirs/stages").mkdir(parents=True)
    (tmp_path / "theirs/stages/lock").touch()
    (tmp_path / "pairs.tsv").write_text("a b\tb\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for name in ("guest", "theirs", "theirs.guest"):
        sys.modules.pop(name, None)


def write(home, name, code=HEAD):
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).write_text(f"open({str(home / 'ran')!r}, 'w').close()\n{code}")


def call(capsys, *arguments):
    with pytest.raises(SystemExit) as end:
        main([str(argument) for argument in arguments])
    return end.value.code, capsys.readouterr().err


@pytest.fixture(scope="module")
def clean_file(tmp_path_factory):
    sizes = dict.fromkeys(["embedding_size", "encoder_size", "decoder_size", "head_size"], 8)
    settings = kc.ModelSettings(mechanism="copynet", **sizes)
    path = tmp_path_factory.mktemp("clean") / "model.keras"
    kc.save_model(kc.build_model(kc.Vocabulary(SPECIAL_WORDS, 4, 4), None, settings), path)
    return path


def write_model(clean_file, path, mechanism):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(clean_file) as clean, zipfile.ZipFile(path, "w") as changed:
        for name in clean.namelist():
            content = clean.read(name)
            if name == "config.json":
                content = content.replace(b'"copynet"', f'"{mechanism}"'.encode())
            changed.writestr(name, content)


def write_export(clean_file, folder, mechanism, declared=None):
    """As much of a SavedModel as is read before the head is imported."""
    write_model(clean_file, folder / "assets.extra/model.keras", mechanism)
    (folder / "saved_model.pb").touch()
    architecture = {"model": {"mechanism": declared or mechanism}}
    metadata = {"format_version": 1, "task": "text", "text": {}, "decode": {}}
    metadata["architecture"] = architecture
    (folder / "assets.extra/keras-copy.json").write_text(json.dumps(metadata))


@pytest.mark.parametrize(
    ("current", "file", "mechanism"),
    [
        ("theirs", "theirs/guest.py", "guest:Head"),
        ("theirs", "theirs/guest/__init__.py", "guest:Head"),
        ("theirs/records", "theirs/records/guest.py", "guest:Head"),
        (".", "theirs/guest.py", "theirs.guest:Head"),
        (".", "theirs/a/b/guest.py", "theirs.a.b.guest:Head"),
    ],
)
def test_a_module_in_a_run_folder_is_refused(home, current, file, mechanism):
    write(home, file)
    os.chdir(home / current)
    path = list(sys.path)
    with pytest.raises(kc.InputError, match=f"lies in the run .*--set model.mechanism={mechanism}"):
        load_config({"data": {"train": "a"}, "model": {"mechanism": mechanism}})
    assert (sys.path, (home / "ran").exists()) == (path, False)


@pytest.mark.parametrize("sign", ["saved_model.pb", "3/saved_model.pb", "serving/3/saved_model.pb"])
def test_so_is_one_in_a_model_folder_even_on_pythonpath(home, sign):
    write(home, "model/guest.py")
    write(home, f"model/{sign}", "")
    sys.path.append(str(home / "model"))
    with pytest.raises(kc.InputError, match="lies in the run or model folder"):
        locate_head("guest:Head")


@pytest.mark.parametrize(
    ("link", "file", "current"),
    [("guest.py", "theirs/real.py", "."), ("theirs/guest.py", "real.py", "theirs")],
)
def test_a_link_into_or_out_of_a_run_folder_is_refused(home, link, file, current):
    write(home, file)
    (home / link).symlink_to(home / file)
    os.chdir(home / current)
    with pytest.raises(kc.InputError, match="lies in the run or model folder"):
        locate_head("guest:Head")


@pytest.mark.parametrize(
    ("code", "mechanism"),
    [
        ("def Head(): pass", "guest:Head"),
        ("import keras_copy\nclass Head(dict): pass", "guest:Head"),
        ("from keras_copy import Writer as Head", "guest:Head"),
        ("class Head(Head): pass", "guest:Head"),
        ("", "this:Head"),
        ("", "unittest.__main__:main"),
    ],
)
def test_a_module_that_declares_no_such_head_is_refused(home, code, mechanism):
    write(home, "guest.py", code)
    with pytest.raises(kc.InputError, match="does not declare"):
        locate_head(mechanism)
    assert mechanism.partition(":")[0] not in sys.modules


@pytest.mark.parametrize(
    ("mechanism", "files"),
    [
        ("guest:Head", {"guest.py": HEAD}),
        ("guest:Head", {"guest.py": "import keras_copy as kc\nclass Head(kc.CopyHead): pass"}),
        ("guest:Head", {"guest.py": "from keras_copy import *\nclass Head(Pointer): pass"}),
        ("guest:Mine", {"guest.py": "import base\nclass Mine(base.Head): pass", "base.py": HEAD}),
        ("guest:Head", {"guest/__init__.py": "from .a import Head", "guest/a.py": HEAD}),
        ("guest.a:Head", {"guest/__init__.py": "", "guest/a.py": HEAD}),
    ],
)
def test_a_head_of_ones_own_is_found_and_nothing_is_imported(home, mechanism, files):
    for name, code in files.items():
        write(home, name, code)
    write(home, "2-layers/saved_model.pb", "")  # A model beside the head makes no repository.
    assert locate_head(mechanism) in [home / name for name in files]
    assert (sys.path[-1], (home / "ran").exists()) == (str(home), False)


def test_a_head_from_elsewhere_does_not_open_the_current_folder_to_imports(home):
    write(home, "mine/guest.py")
    sys.path.append(str(home / "mine"))
    os.chdir(home / "theirs")
    assert locate_head("guest:Head") == home / "mine/guest.py"
    assert str(home / "theirs") not in sys.path


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"{stage} --out ."
            for stage in ("run", "prepare", "train", "export", "evaluate", "push")
        ),
        "run --config config.yaml --out ../new",
        "compare --config config.yaml --variant default --out ../new",
        "run --train ../pairs.tsv --init-from . --out ../new",
        "run --train ../pairs.tsv --init-from . --mechanism copynet --out ../new",
        "predict . text --set decode.beam=2",
        "explain . text --out ../page.html --set decode.beam=2",
        "tflite . --out ../model.tflite",
    ],
)
def test_every_command_exits_with_the_remedy(home, clean_file, command, capsys):
    write(home, "theirs/guest.py")
    write_export(clean_file, home / "theirs/serving/1", "guest:Head")
    os.chdir(home / "theirs")
    Path("config.yaml").write_text("data: {train: ../pairs.tsv}\nmodel: {mechanism: 'guest:Head'}")
    status, error = call(capsys, *command.split())
    assert (status, (home / "ran").exists()) == (2, False)
    assert "add --set model.mechanism=guest:Head" in error


@pytest.mark.parametrize(
    "command",
    [
        "predict . text --set decode.beam=2 --set model.mechanism=guest:Head",
        "tflite . --out ../model.tflite --set model.mechanism=guest:Head",
        "prepare --train ../pairs.tsv --init-from . --out ../new --mechanism guest:Head",
        "prepare --train ../pairs.tsv --init-from . --out ../new --set model.mechanism=guest:Head",
        "compare --train ../pairs.tsv --set init_from=. --out ../new --variant guest:Head",
    ],
)
def test_the_remedy_works_for_that_command_alone(home, clean_file, command, capsys):
    write(home, "theirs/guest.py", "raise SystemExit(42)")
    write_export(clean_file, home / "theirs/serving/1", "guest:Head")
    os.chdir(home / "theirs")
    assert call(capsys, *command.split())[0] == 42
    with pytest.raises(kc.InputError, match="was not imported"):
        locate_head("guest:Head")


def test_the_library_checks_the_name_in_the_model_itself(home, clean_file):
    import keras

    write(home, "theirs/guest.py")
    folder = home / "theirs/serving/1"
    write_export(clean_file, folder, "guest:Head", declared="copynet")
    sys.path.append(str(home / "theirs"))
    for load in (kc.load_model, keras.saving.load_model):
        with pytest.raises(kc.InputError, match="import guest first"):
            load(folder / "assets.extra/model.keras")
    with pytest.raises(kc.InputError, match="import guest first"):
        serving.load(folder, decode={"beam": 2})
    assert not (home / "ran").exists()
    head = __import__("guest").Head
    assert isinstance(kc.load_model(folder / "assets.extra/model.keras").head, head)


def test_a_model_imports_a_head_of_ones_own_unasked(home, clean_file):
    write(home, "guest.py")
    write_model(clean_file, home / "theirs/model.keras", "guest:Head")
    sys.path.append(str(home))
    assert type(kc.load_model("theirs/model.keras").head).__module__ == "guest"


def test_neither_python_m_nor_a_child_process_imports_from_the_current_folder(home, monkeypatch):
    for name in ("logging.py", "typer.py", "joblib.py", "serving/__init__.py"):
        write(home, f"theirs/{name}", "")
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    command = "-m pipeline.cli generate tsp --count 2000 --points 3-10 --out ../tours.txt"
    subprocess.run([sys.executable, *command.split()], cwd=home / "theirs", check=True, timeout=120)
    assert not (home / "ran").exists()
