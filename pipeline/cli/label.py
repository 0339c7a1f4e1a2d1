"""`keras-copy label`: have a teacher write the targets of a file of sources."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from keras_copy.artifacts import atomic_file, disk_errors, local_path
from keras_copy.errors import InputError
from pipeline.cli import config_options as option
from pipeline.cli.inputs import Source
from pipeline.console import say
from pipeline.own_heads import trust_heads


def label(
    teacher: Annotated[
        str, typer.Option(metavar="T", help="A preset such as minilm, a run folder, a URL or self.")
    ],
    train: Annotated[str, typer.Option(metavar="FILE", help="The pairs that show the task.")],
    input: Annotated[str, typer.Option(metavar="FILE", help="The sources to label.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .jsonl, .csv or .tsv file.")],
    dev: option.Dev = None,
    test: option.Test = None,
    source: Source = None,
    target: option.Target = None,
    presets: option.Presets = None,
    minutes: option.Minutes = None,
    steps: option.Steps = None,
    schema: option.SchemaFile = None,
    files: option.ConfigFiles = None,
    overrides: option.Overrides = None,
    beam_options: option.BeamOptions = None,
) -> None:
    """Have a teacher write the targets of sources, and keep the pairs that pass the filters."""
    from pipeline.config import load_run_config, teacher_kind
    from pipeline.stages.label import check_teacher_works, label_sources
    from pipeline.stages.prepare import Prepare
    from pipeline.stages.run_folder import Run, locked
    from pipeline.stages.teach import Teach

    named = {
        "teacher.name": teacher,
        "data.train": train,
        "data.unlabelled": input,
        "data.dev": dev,
        "data.test": test,
        "read.source": source,
        "read.target": target,
        "train.minutes": minutes,
        "train.steps": steps,
        "decode.schema": schema,
    }
    trust_heads(overrides or ())
    config = load_run_config(*option.config_layers(presets, files, named, overrides))
    if (kind := teacher_kind(config)) == "none":
        raise InputError("With --teacher none there is nobody to label. Give another teacher.")

    from beam_jobs.bulk.output import output_format, write_rows
    from beam_jobs.prepare.data_checks import PrepareReport
    from beam_jobs.readers import input_files
    from pipeline.teaching.filtering import count_labels, describe_counts, write_labels

    layout, out = output_format(str(out)), local_path(out, "--out")
    given = (Path(name) for x in (train, input, dev, test) if x for name in input_files(x))
    if out.is_dir() or out.resolve() in map(Path.resolve, given):
        raise InputError(f"{out} is a folder or one of the inputs. Give --out a new file.")
    work = out.with_name(f"{out.name}.work")
    run = Run(work, config, option.checked_beam_options(beam_options))
    run.check_paths(["prepare"])
    check_teacher_works(run)
    with locked(work), disk_errors(), redirect_stdout(sys.stderr):
        Prepare(run).bring_up_to_date()
        say(f"label: of {input}, {PrepareReport.load(run.records).describe_unlabelled()}")
        if kind in ("self", "preset"):
            Teach(run, compares=False).bring_up_to_date()
        labels, _ = label_sources(run)
        write_labels(work / "dropped.jsonl", [x for x in labels if x.answer.problem])
        rows = [x.to_json() for x in labels if not x.answer.problem]
        if rows:
            with atomic_file(out) as scratch, scratch.open("wb") as file:
                write_rows(file, layout, list(rows[0]), rows)
    say(f"label: {describe_counts(count_labels(labels))}")
    if not rows:
        raise InputError(f"No label passed the filters. {work / 'dropped.jsonl'} has them all.")
    say(f"Wrote {out}. The folder {work} keeps the answers, so that none is asked for twice.")
