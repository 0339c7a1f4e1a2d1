"""`keras-copy run`, and a command for each of its stages."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any

import typer

from keras_copy.errors import InputError
from keras_copy.storage.files import local_path
from keras_copy.storage.migrations import earlier_defaults
from pipeline.cli import EXIT_REFUSED, ready_for_training
from pipeline.cli.config_options import Out, RunOptions, with_run_options
from pipeline.cli.output import one_line, print_table
from pipeline.console import say
from pipeline.reports.score_table import score_table

if TYPE_CHECKING:
    from pipeline.run_folder.run import Run


def _command(name: str, summary: str) -> Callable[..., None]:
    """The commands take the same options, and differ in the stages that they run."""

    def command(options: RunOptions, out: Out) -> None:
        from pipeline.config import check_bert_depth, load_config, read_config_file
        from pipeline.run_folder.run import CONFIG, Run

        local_path(out, "--out")
        layers = options.layers()
        names_data = _gives(layers, "data", "train")
        goes_on, earlier = name not in ("run", "prepare") or not names_data, {}
        if (out / CONFIG).is_file():
            with nullcontext() if goes_on else suppress(InputError):  # It is about to be replaced.
                earlier = read_config_file(out / CONFIG)
        config = load_config(earlier if goes_on else earlier_defaults(earlier), *layers)
        if earlier.get("data", {}).get("must_pass") and not config.data.must_pass:
            say("This run had must-pass rows, and now has none. To keep them, add --must-pass.")
        if name in ("run", "prepare"):
            check_bert_depth(config)
        if name in ("run", "train"):
            ready_for_training(config)
        _execute(name, Run(out, config, options.beam, may_send=_gives(layers, "teacher", "name")))

    command.__name__, command.__doc__ = name, summary
    return with_run_options()(command)


def _gives(layers: Sequence[Mapping[str, Any]], section: str, key: str) -> bool:
    return any(isinstance(found := layer.get(section), dict) and key in found for layer in layers)


def _execute(name: str, run: "Run") -> None:
    from pipeline.stages.push import Refused
    from pipeline.stages.runner import STAGES, run_stages

    names = list(STAGES) if name == "run" else [name]
    refusal = None
    try:
        run_stages(run, names)
    except Refused as error:
        refusal = error
    if "evaluate" in names:
        _print_scores(run)
    if refusal:
        print(refusal, file=sys.stderr)
        raise typer.Exit(EXIT_REFUSED)


def _print_scores(run: "Run") -> None:
    from pipeline.evaluation.must_pass import Failure, named
    from pipeline.run_folder.run import REPORT, TO_CHECK
    from pipeline.stages.evaluate import read_metrics

    metrics = read_metrics(run)
    if metrics["verdict"]:
        print(*map(one_line, metrics["verdict"]), "", sep="\n")
    print_table(*score_table(metrics), labels=2)
    if warning := metrics["warning"]:
        print(warning)
    for step in metrics["next_steps"][:1]:
        print(f"What would help most: {step[0].lower()}{step[1:]}")
    for check in metrics["checks"]:
        print(f"{'Passed' if check['passed'] else 'Failed'}: {check['text']}.")
    if failed := metrics["must_pass"] and metrics["must_pass"]["failed"]:
        print(f"These must-pass rows are wrong:{named([Failure(**row) for row in failed])}")
        print(f"Train for longer, or ask why with: keras-copy explain {run.candidate.folder} TEXT")
    if metrics["to_check"]:
        print(f"Training rows that may be mislabelled: {run.folder / TO_CHECK}")
    print(f"Report: {run.folder / REPORT}", flush=True)


run = _command("run", "Go from files to a served model. Stages that are up to date are skipped.")
prepare = _command("prepare", "Read the files, and write the vocabulary and the records.")
train = _command("train", "Train on the records, and write model.keras.")
export = _command("export", "Export model.keras as a SavedModel and a TFLite file.")
evaluate = _command("evaluate", "Score the export, bless it or not, and write the report.")
push = _command("push", "Publish a blessed export as the next served version.")
