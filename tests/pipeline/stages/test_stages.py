"""Skipping, blessing, pushing and recovering, with a scripted model in place of a trained one.

A model trained for N steps gets the first N of the 100 rows right.
"""

import json
import os
import re
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import keras_copy
import serving
from beam_jobs.prepare.stored_rows import write_split
from beam_jobs.readers import Row
from keras_copy.storage import migrations
from keras_copy.storage.files import atomic_directory, write_json
from pipeline import metrics
from pipeline.cli import main
from pipeline.reports.data_checks import DataChecks
from pipeline.run_folder import run as run_folder
from pipeline.run_folder.run import locked
from pipeline.tasks.text import TextTask
from serving import repository
from serving.runtime.prediction import Prediction, Token

STAGES = ["prepare", "train", "export", "evaluate", "push"]
MARKUP = "<script>alert(1)</script>"


class Model(dict):
    def count_params(self):
        return 10


@dataclass
class Summary:
    steps: int
    seconds: float = 1.0
    best_step: int = 1
    history: list = field(default_factory=lambda: [{"step": 1, "loss": 2.0, "dev_loss": 3.0}])


class ScriptedTask(TextTask):
    def prepare(self, config, out, start, beam_options):
        with atomic_directory(out) as scratch:
            shutil.copy(config.data.train, scratch / "train-0.tfrecord")
            rows = [Row(f"{i} {MARKUP}", (f"right {i}",), None, "dev", i) for i in range(100)]
            write_split(scratch, "dev", rows)
            lines = Path(file).read_text().splitlines() if (file := config.data.must_pass) else []
            rows = [Row(x, (f"right {i}",), None, file, i + 1) for i, x in enumerate(lines)]
            write_split(scratch, "must-pass", rows)
        return {}

    def checks(self, config, records):
        return DataChecks([("rows", "100")], [f"Mind {MARKUP}"])

    def granted(self, config, records):
        return {"the decoder", "the vectors"}

    def count_pairs(self, records):
        return 100

    def train(self, config, records, directory, start, started):
        directory.mkdir(parents=True, exist_ok=True)
        data, earlier = (records / "train-0.tfrecord").read_text(), start and load_model(start)
        model = Model(steps=config.train.steps, seed=config.train.seed, data=data, start=earlier)
        return model, Summary(config.train.steps)

    def predict(self, model, sources):
        for i, _ in enumerate(sources):
            text = f"right {i}" if i < model["steps"] + model["seed"] else MARKUP
            yield Prediction(text, -1.0, False, (Token(text, 1.0, (0, 1)),))

    def scores(self, outputs, rows, records):
        return metrics.score(outputs, [row.targets for row in rows])

    def faults(self, outputs, rows, config, records):
        return {}


def export_saved_model(model, path, decode, about, dev, must_pass):
    described = {"task": "text", "decode": decode.model_dump(mode="json"), **about}
    write_json(path / "assets.extra/keras-copy.json", described, 1)
    save_model(model, path / "assets.extra/model.keras")
    (path / "saved_model.pb").write_bytes(os.urandom(8))  # Real ones differ each time too.


def save_model(model, path, *_):
    path.write_text(json.dumps(model))


def load_model(path):
    return Model(json.loads(Path(path).read_text()))


def load(path, engine="auto"):
    return load_model(path if path.is_file() else path / "assets.extra/model.keras")


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line, and returns its status, its output and the stages that it executed."""
    monkeypatch.chdir(tmp_path)
    Path("pairs.txt").write_text("monday")
    monkeypatch.setattr(run_folder, "task_for_records", lambda *_: ScriptedTask("free"))
    monkeypatch.setattr(repository, "verify", lambda folder: None)
    monkeypatch.setitem(vars(keras_copy), "save_model", save_model)
    monkeypatch.setitem(vars(keras_copy), "load_model", load_model)
    monkeypatch.setitem(vars(serving), "export_saved_model", export_saved_model)
    monkeypatch.setitem(vars(serving), "convert_to_tflite", save_model)
    monkeypatch.setitem(vars(serving), "load", load)

    def call(line):
        with pytest.raises(SystemExit) as end:
            main(line.split())
        out, err = capsys.readouterr()
        ran = re.findall(r"(?m)^(\w+): starting", err)
        return SimpleNamespace(status=end.value.code, out=out, err=err, ran=ran)

    return call


@pytest.fixture
def run(cli):
    return lambda options: cli(f"run --train pairs.txt --out run {options}")


def versions(path="run/serving"):
    return repository.Repository(path).versions()


def device_steps():
    return load_model("run/model.tflite")["steps"]


def test_a_second_run_does_nothing_even_after_the_data_is_touched_and_moved(cli, run):
    first = run("--steps 50")
    assert (first.status, first.ran, versions(), device_steps()) == (0, STAGES, [1], 50)
    assert first.err.index("Advice: Mind") < first.err.index("train: starting")
    Path("moved").mkdir()
    shutil.copy("pairs.txt", "moved")
    for again in (cli("run --out run"), cli("run --train moved/pairs.txt --out run --steps 50")):
        assert (again.status, again.ran, again.out) == (0, [], first.out)


@pytest.mark.parametrize(
    ("options", "ran"),
    [
        ("--set vocabulary.size=99", ["prepare"]),  # The records come out the same.
        ("--set model.dropout=0", ["train"]),  # So do the weights.
        ("--set train.seed=1", STAGES[1:]),
        ("--set decode.beam=2", STAGES[2:]),
        ("--set evaluate.dev_rows=20", ["evaluate"]),
        ("--set release.repository=shared", STAGES[3:]),
        ("--set train.minutes=3 --set train.steps=50", []),
    ],
)
def test_a_change_redoes_exactly_what_it_touches(run, options, ran):
    run("--steps 50")
    assert run(f"--steps 50 {options}").ran == ran
    assert run(f"--steps 50 {options}").ran == []


@pytest.mark.parametrize("folder", ["run", "other --init-from run"])
def test_a_run_is_compared_with_the_served_model_or_the_one_that_it_starts_from(cli, run, folder):
    run("--steps 50")
    assert not Path("run/predictions/changed.jsonl").exists()
    done = cli(f"run --train pairs.txt --steps 48 --set train.seed=22 --out {folder}")
    assert "has 50.0 on dev. This one is surely better, with a difference of +20.0" in done.out
    assert "20 fixed and 0 broken" in done.out
    lines = Path(folder.split()[0], "predictions/changed.jsonl").read_text().splitlines()
    first = {"source": f"50 {MARKUP}", "target": "right 50", "before": MARKUP, "after": "right 50"}
    assert (len(lines), json.loads(lines[0])) == (20, first | {"change": "fixed"})


def test_the_architecture_that_prose_gets_is_saved_and_so_serves_a_later_start(cli, run):
    run("--steps 50")
    assert cli("run --out run --init-from run --steps 60").status == 0
    saved = yaml.safe_load(Path("run/config.yaml").read_text())["model"]
    assert (saved["mechanism"], saved["feed_forward"]) == ("pointer-generator", False)


def test_a_model_that_fails_a_must_pass_row_is_not_blessed_and_the_row_is_named(run):
    Path("fixes.txt").write_text("".join(f"source {n}\n" for n in range(52)))
    assert run("--steps 50").status == 0
    failed = run("--steps 51 --must-pass fixes.txt")
    assert (failed.status, versions()) == (3, [1])
    assert "51 of the 52 must-pass rows right" in failed.out and "line 52: source 51" in failed.out
    assert (run("--steps 52 --must-pass fixes.txt").status, versions()) == (0, [1, 2])


def as_an_earlier_release(change):
    """Rewrite the run with `change` made to its settings. Returns the folder of checkpoints."""
    config, stamp = Path("run/config.yaml"), Path("run/stages/train.json")
    (listed,) = Path("run/training").glob("*/inputs.json")
    settings, stamped, inputs = (
        yaml.safe_load(config.read_text()),
        *(json.loads(x.read_text()) for x in (stamp, listed)),
    )
    change(settings["model"], "")
    change(stamped["inputs"], "model.")
    change(inputs, "model.")
    config.write_text(yaml.safe_dump(settings))
    stamp.write_text(json.dumps(stamped))
    listed.write_text(json.dumps(inputs))
    return listed.parent.rename("run/training/0123456789ab")  # Its name came from its settings.


def assert_goes_on_in(checkpoints, cli):
    assert cli("run --out run").ran == []
    Path("run/model.keras").unlink()
    assert cli("train --out run").ran == ["train"]
    assert [*Path("run/training").iterdir()] == [checkpoints]


def test_a_setting_that_an_upgrade_adds_costs_nothing_until_it_is_set(cli, run):
    run("--steps 50")
    checkpoints = as_an_earlier_release(lambda stored, prefix: stored.pop(f"{prefix}dropout"))
    assert run("--steps 50").ran == []
    assert_goes_on_in(checkpoints, cli)
    checkpoints = as_an_earlier_release(lambda stored, prefix: stored.pop(f"{prefix}dropout"))
    assert run("--steps 50 --set model.dropout=0").ran == ["train"]
    assert not checkpoints.exists()


def test_a_setting_that_an_upgrade_removes_costs_nothing(cli, run, monkeypatch):
    run("--steps 50")
    checkpoints = as_an_earlier_release(lambda stored, prefix: stored.update({f"{prefix}gone": 1}))
    monkeypatch.setattr(migrations, "REMOVED_SETTINGS", {"model.gone": 1})
    assert_goes_on_in(checkpoints, cli)


def test_new_data_redoes_everything_and_keeps_the_previous_model(run):
    run("--steps 50")
    Path("pairs.txt").write_text("tuesday")
    second = run("--steps 50")
    assert second.ran == STAGES
    assert "because data.train changed" in second.err
    assert [load_model(path)["data"] for path in Path("run/previous").iterdir()] == ["monday"]


@pytest.mark.parametrize(
    ("name", "ran"),
    [("model.keras", "train"), ("export/saved_model.pb", "export"), ("report.html", "evaluate")],
)
def test_a_damaged_artifact_is_made_again_without_a_new_version(run, name, ran):
    run("--steps 50")
    Path("run", name).write_text("damaged")
    assert (run("--steps 50").ran, versions()) == ([ran], [1])


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--steps 70", 0),
        ("--steps 49", 0),
        ("--steps 30", 3),
        ("--steps 49 --set release.margin=0", 3),
        ("--steps 30 --set release.margin=25", 0),
        ("--steps 51 --set release.require=better --set release.margin=2", 3),
        ("--steps 70 --set release.require=better", 0),
        ("--steps 70 --set release.thresholds.exact_match=71", 3),
        ("--steps 70 --set release.thresholds.copy_recall=1", 3),
    ],
)
def test_only_a_blessed_model_replaces_the_served_one(run, options, status):
    run("--steps 50")
    assert [run(options).status, run(options).status] == [status, status]
    expected = ([1], 50) if status else ([1, 2], int(options.split()[1]))
    assert (versions(), device_steps()) == expected
    scores = json.loads(Path("run/metrics.json").read_text())
    assert (scores["blessed"], scores["served"]["dev"]["exact_match"]) == (not status, 50)


def test_a_tflite_file_that_answers_otherwise_is_no_export(run, monkeypatch):
    monkeypatch.setitem(
        vars(serving),
        "convert_to_tflite",
        lambda model, path, *_: save_model(model | {"steps": 9}, path),
    )
    refused = run("--steps 50")
    assert (refused.status, Path("run/export").exists()) == (2, False)
    assert "disagree on 21 of 30 rows" in refused.err


def test_a_first_model_is_served_in_its_run_but_needs_a_blessing_to_be_shared(cli, run):
    assert run("--steps 10 --set release.thresholds.rougeL=40").status == 3
    assert versions() == [1]
    shared = "run --train pairs.txt --set release.repository=shared --set release.keep=1"
    assert cli(f"{shared} --out a --steps 10 --set release.thresholds.rougeL=40").status == 3
    assert (versions("a/serving"), versions("shared")) == ([1], [])
    statuses = [cli(f"{shared} --out r{steps} --steps {steps}").status for steps in (60, 20, 90)]
    assert (statuses, versions("shared")) == ([0, 3, 0], [2])


def test_a_rollback_survives_later_runs_and_its_number_is_not_used_again(run):
    run("--steps 50")
    run("--steps 70")
    repository.Repository("run/serving").rollback()
    assert (run("--steps 70").ran, versions(), device_steps()) == ([], [1], 50)
    run("--steps 70 --set release.repository=shared")
    assert not repository.Repository("shared").versions()
    run("--steps 70")
    shutil.rmtree("run/export")
    assert (run("--steps 70").ran, versions()) == (["export"], [1])
    assert (run("--steps 80").status, versions(), device_steps()) == (0, [1, 3], 80)


def test_init_from_inherits_the_architecture_and_trains_once_for_each_change(run):
    run("--steps 50 --set model.encoder_size=32")
    assert "train" in run("--steps 50 --init-from run").ran
    assert "encoder_size: 32" in Path("run/config.yaml").read_text()
    assert run("--steps 50 --init-from run").ran == []
    Path("pairs.txt").write_text("tuesday")
    assert run("--steps 50 --init-from run").ran == STAGES
    assert load_model("run/model.keras")["start"]["start"]["start"] is None


@pytest.mark.parametrize("stage", STAGES)
def test_the_same_command_goes_on_after_a_failure_at_the_end_of_any_stage(run, monkeypatch, stage):
    run("--steps 50")
    Path("pairs.txt").write_text("tuesday")
    write_stamp = run_folder.Run.write_stamp

    def fill_the_disk(self, name, stamp):
        if name == stage:
            Path("run/.partial-0-model.keras").touch()
            raise RuntimeError("write failed; No space left on device")
        write_stamp(self, name, stamp)

    with monkeypatch.context() as patch:
        patch.setattr(run_folder.Run, "write_stamp", fill_the_disk)
        failed = run("--steps 70")
    assert failed.status == 1
    assert "Free some space" in failed.err
    assert device_steps() == (70 if stage == "push" else 50)
    assert run("--steps 70").ran == STAGES[STAGES.index(stage) :]
    assert (versions(), device_steps(), list(Path("run").glob(".partial*"))) == ([1, 2], 70, [])


def test_single_stages_build_on_the_saved_config_and_refuse_stale_input(cli):
    early = cli("train --train pairs.txt --out run --steps 50")
    assert early.status == 2
    assert "Run `keras-copy prepare`" in early.err
    assert cli("prepare --train pairs.txt --out run").ran == ["prepare"]
    Path("pairs.txt").unlink()
    assert cli("train --out run --steps 50").ran == ["train"]
    stale = cli("export --out run --steps 60")
    assert stale.status == 2
    assert "train.steps changed" in stale.err
    assert [cli(f"{stage} --out run").ran for stage in STAGES[2:]] == [[s] for s in STAGES[2:]]
    assert device_steps() == 50


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--steps 1 --minutes 1", "Give one of them"),
        ("other.txt", "Unexpected argument other.txt"),
        ("--set release.metric=bleu", "release.metric='bleu'"),
        ("--set release.thresholds.rouge=1", "release.thresholds.rouge"),
        ("--set release.repository=gs://bucket/models", "not a folder"),
        ("--dev absent.csv", "No file matches"),
    ],
)
def test_mistakes_show_before_any_work(run, options, message):
    result = run(options)
    assert (result.status, result.ran, result.out) == (2, [], "")
    assert message in result.err


def test_a_busy_folder_and_somebody_elses_are_refused(cli, run):
    with locked(Path("run")):
        assert "Another run is at work" in run("--steps 50").err
    assert run("--steps 50").status == 0
    Path("model.keras").write_text("mine")
    assert "would overwrite model.keras" in cli("run --train pairs.txt --out .").err
    assert Path("model.keras").read_text() == "mine"


def test_the_report_is_offline_and_keeps_users_text_as_text(run):
    run("--steps 50")
    run("--steps 70")
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert not re.search(r"<script>alert|https?://", page)
    worst, best = page.split("Right answers")
    assert 'data-from="0">right 69</span>' in best
    assert 'data-from="0">&lt;script&gt;alert(1)&lt;/script&gt;</span>' in worst
    for part in ("served version 1", "copy the source", "70.00", "<polyline", "Mind &lt;script"):
        assert part in page


def test_compare_shares_records_and_tests_each_variant_against_the_first(cli, monkeypatch):
    backend = SimpleNamespace(clear_session=lambda: None)
    monkeypatch.setitem(sys.modules, "keras", SimpleNamespace(backend=backend))
    line = "compare --train pairs.txt --out cmp --steps 40 --seeds 2 --variant none"
    line += " --variant copynet --variant train.steps=70"
    result = cli(f"{line} --json")
    assert (result.ran.count("prepare"), result.ran.count("train")) == (2, 6)
    first, level, better = json.loads(result.out)["splits"]["dev"]
    assert (first["scores"]["exact_match"], first["difference"]) == ([40, 41], None)
    assert (level["difference"]["mean"], level["difference"]["p_value"]) == (0, 1)
    assert better["difference"]["mean"] == pytest.approx(30, abs=1)
    assert better["difference"]["p_value"] < 0.01
    again = cli(line)
    assert again.ran == []
    assert "70.50 ±0.71" in again.out
    for spec in ("nonsense", "data.test=pairs.txt", "none"):
        refused = cli(f"{line} --variant {spec}")
        assert (refused.status, refused.ran) == (2, [])


def test_a_run_from_before_a_part_existed_goes_on_without_it(cli, run):
    run("--steps 50 --set model.feed_forward=false")
    config, stamp = Path("run/config.yaml"), Path("run/stages/train.json")
    older = config.read_text().replace("format_version: 2", "format_version: 1")
    config.write_text(older.replace("  feed_forward: false\n", ""))
    content = json.loads(stamp.read_text())
    del content["inputs"]["model.feed_forward"]
    stamp.write_text(json.dumps(content))
    assert cli("run --out run --set decode.beam=2").ran == STAGES[2:]
    assert "feed_forward: false" in config.read_text()
    assert cli("train --out run --set model.feed_forward=true").ran == ["train"]


def test_init_from_needs_none_of_the_files_that_the_first_model_began_with(run):
    Path("bert").mkdir()
    Path("vectors.txt").write_text("a 1")
    options = "--steps 50 --set data.vectors=vectors.txt"
    assert run(f"{options} --set model.pretrained=bert").status == 0
    Path("bert").rmdir()
    Path("vectors.txt").unlink()
    again = run(f"{options} --init-from run")
    assert (again.status, again.ran[:2]) == (0, ["prepare", "train"])


@pytest.mark.parametrize(
    "change", ["read.source=other", "read.header=false", "release.metric=bleu"]
)
def test_compare_refuses_a_variant_that_would_be_scored_otherwise(cli, change):
    refused = cli(f"compare --train pairs.txt --out cmp --variant default --variant {change}")
    assert (refused.status, refused.ran) == (2, [])
    assert "outside --variant" in refused.err
