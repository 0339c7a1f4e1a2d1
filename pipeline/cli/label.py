"""`keras-copy label`: have a teacher write the targets of a file of sources."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from keras_copy.errors import InputError
from keras_copy.storage.files import atomic_file, disk_errors, local_path
from pipeline.cli.config_options import RunOptions, with_run_options
from pipeline.console import say


@with_run_options("teacher", "train", "unlabelled", "mechanism", "init_from")
def label(
    options: RunOptions,
    teacher: Annotated[
        str, typer.Option(metavar="T", help="A preset such as minilm, a run folder, a URL or self.")
    ],
    train: Annotated[str, typer.Option(metavar="FILE", help="The pairs that show the task.")],
    input: Annotated[str, typer.Option(metavar="FILE", help="The sources to label.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .jsonl, .csv or .tsv file.")],
) -> None:
    """Have a teacher write the targets of sources, and keep the pairs that pass the filters."""
    from pipeline.config import load_config
    from pipeline.run_folder.fingerprints import digest_file
    from pipeline.run_folder.run import Run, locked
    from pipeline.stages.prepare import Prepare
    from pipeline.stages.teach import Teach
    from pipeline.teachers.checks import check_teacher, check_teacher_works
    from pipeline.teachers.labelling import label_sources

    config = load_config(*options.layers(teacher=teacher, train=train, unlabelled=input))
    check_teacher(config)
    if (kind := config.teacher_kind) == "none":
        raise InputError("With --teacher none there is nobody to label. Give another teacher.")

    from beam_jobs.bulk.output import output_format, write_rows
    from beam_jobs.prepare.report import PrepareReport
    from beam_jobs.readers import input_files
    from pipeline.reports.text_checks import describe_unlabelled
    from pipeline.teachers.filtering import count_labels, describe_counts, write_labels

    layout, out = output_format(str(out)), local_path(out, "--out")
    given = (
        Path(name)
        for x in (train, input, config.data.dev, config.data.test)
        if x
        for name in input_files(x)
    )
    if out.is_dir() or out.resolve() in map(Path.resolve, given):
        raise InputError(f"{out} is a folder or one of the inputs. Give --out a new file.")
    work = out.with_name(f"{out.name}.work")
    written = work / "written.sha256"
    _refuse_edited(out, written)
    run = Run(work, config, options.beam)
    run.check_paths(["prepare"])
    check_teacher_works(run)
    with locked(work), disk_errors(), redirect_stdout(sys.stderr):
        Prepare(run).bring_up_to_date()
        say(f"label: of {input}, {describe_unlabelled(PrepareReport.load(run.records))}")
        if kind in ("self", "preset"):
            Teach(run, compares=False).bring_up_to_date()
        labels, _ = label_sources(run)
        write_labels(work / "dropped.jsonl", [x for x in labels if x.answer.problem])
        rows = [x.to_json() for x in labels if not x.answer.problem]
        if rows:
            _refuse_edited(out, written)  # Labelling may have taken hours.
            with atomic_file(out) as scratch, scratch.open("wb") as file:
                write_rows(file, layout, list(rows[0]), rows)
            written.write_text(digest_file(out))
    say(f"label: {describe_counts(count_labels(labels))}")
    if not rows:
        raise InputError(f"No label passed the filters. {work / 'dropped.jsonl'} has them all.")
    say(f"Wrote {out}. The folder {work} keeps the answers, so that none is asked for twice.")


def _refuse_edited(out: Path, written: Path) -> None:
    """`written` has the digest of what this command last wrote there."""
    from pipeline.run_folder.fingerprints import digest_file

    if out.exists() and not (written.exists() and written.read_text() == digest_file(out)):
        raise InputError(
            f"{out} has been edited, or is some other file, and would be overwritten. Move it "
            "away, and run the same command: no answer is asked for twice."
        )
