"""`keras-copy score`."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keras_copy.errors import InputError
from keras_copy.text.json_values import container_in, looks_like_json
from pipeline.cli.inputs import ReadOverrides, read_settings
from pipeline.evaluation.intervals import intervals, shown

if TYPE_CHECKING:
    from beam_jobs.readers import ReadSettings


def score(
    predictions: Annotated[str, typer.Option(metavar="F[:COL]", help="One prediction a row.")],
    references: Annotated[
        str, typer.Option(metavar="F[:COL]", help="The same rows' targets and other references.")
    ],
    stem: Annotated[
        bool, typer.Option("--stem", help="Stem for ROUGE, as English papers do.")
    ] = False,
    task: Annotated[str, typer.Option(help="text, hull, delaunay or tsp.")] = "text",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    overrides: ReadOverrides = None,
    schema: Annotated[
        str | None, typer.Option(metavar="FILE", help="What `json_valid` holds predictions to.")
    ] = None,
    sources: Annotated[
        str | None, typer.Option(metavar="F:COL", help="The same rows' sources, to score edits.")
    ] = None,
) -> None:
    """Score predictions: ROUGE, BLEU, chrF and more for text, the paper's scores for points."""
    if task == "text":
        scores = _score_text(predictions, references, sources, schema, stem, overrides)
    elif schema or sources:
        raise InputError("--schema and --sources are for text. Leave them out.")
    else:
        scores = _score_points(task, predictions, references)
    if as_json:
        print(json.dumps(scores))
    else:
        for name, value in scores.items():
            print(f"{name:<15}{value:8.{4 if name == 'length' else 2}f}")


def _score_text(
    predictions: str,
    references: str,
    sources: str | None,
    schema_file: str | None,
    stem: bool,
    overrides: list[str] | None,
) -> dict[str, float]:
    from beam_jobs.readers import read_column
    from keras_copy.tasks.extraction.schema import Schema
    from keras_copy.text.vocabulary.targets import are_json
    from pipeline import metrics
    from pipeline.config.schema_files import read_schema
    from pipeline.evaluation.edits import edit_scores

    settings = read_settings(None, None, overrides)
    schema = Schema.of(read_schema(schema_file)) if schema_file else None
    print(f"Tokens are {metrics.TOKENIZATION}.", file=sys.stderr)
    wanted = _read_texts(references, settings, is_json=False)
    targets = [row[0] for row in wanted]
    is_json = are_json(targets)
    predicted = [row[0] for row in _read_texts(predictions, settings, is_json)]
    _check_counts(predictions, len(predicted), references, len(wanted))
    inputs = []
    if sources:
        inputs = [_unescaped(row[0]) for row in read_column(sources, settings)]
        _check_counts(predictions, len(predicted), sources, len(inputs))

    def score_rows(indices: Sequence[int]) -> dict[str, float]:
        outputs = [predicted[i] for i in indices]
        scores = metrics.score(outputs, [wanted[i] for i in indices], stem, is_json)
        if schema:
            scores["json_valid"] = metrics.json_valid(outputs, schema)
        if not inputs:
            return scores
        sides = [targets[i] for i in indices], [inputs[i] for i in indices]
        if (kept := metrics.unchanged(outputs, *sides)) is not None:
            scores["unchanged"] = kept
        if not is_json:
            scores |= edit_scores(outputs, *sides)
        return scores

    scores = score_rows(range(len(predicted)))
    if found := intervals(scores, score_rows, len(predicted)):
        listed = ", ".join(f"{name} {shown(interval)}" for name, interval in found.items())
        print(f"95% intervals, from {len(predicted):,} rows: {listed}.", file=sys.stderr)
    return scores


def _read_texts(spec: str, settings: "ReadSettings", is_json: bool) -> list[list[str]]:
    """Each row's texts. Lines of JSON are texts themselves where they have no column to score, or
    where the texts are known to be JSON (`is_json`) and that column's are not."""
    from beam_jobs.readers import read_column

    def read(settings: "ReadSettings") -> list[list[str]]:
        return [list(map(_unescaped, row)) for row in read_column(spec, settings)]

    def json_lines() -> list[list[str]]:
        with suppress(InputError):
            lines = read(settings.model_copy(update={"format": "lines"}))
            if any(looks_like_json(line) for [line] in lines):
                return lines
        return []

    try:
        rows = read(settings)
    except InputError:
        if (is_json or ".txt" in Path(spec).suffixes) and (lines := json_lines()):
            return lines
        raise
    if is_json and not any(looks_like_json(row[0]) for row in rows):
        lines = json_lines()
        # What `predict --json` wrote has the prediction in a column, however bad that is.
        if lines and not all('"score":' in line for [line] in lines):
            return lines
    return rows


def _unescaped(text: str) -> str:
    """`predict` escapes line breaks, which ROUGE-L needs. In JSON the escape is the text's own."""
    return text.replace("\\n", "\n") if container_in(text) is None else text


def _score_points(task: str, predictions: str, references: str) -> dict[str, float]:
    from beam_jobs.readers import read_column
    from pipeline.tasks.points import files as point_files
    from pipeline.tasks.points import scores as point_scores
    from pipeline.tasks.points import solved_sets as point_sets

    if task not in point_sets.SOLVERS:
        raise InputError(f"--task is {task!r}. Choose from text, {', '.join(point_sets.SOLVERS)}.")
    lines, truths = list(read_column(predictions)), list(point_files.read_instances(references))
    _check_counts(predictions, len(lines), references, len(truths))
    predicted = []
    for row, (line, truth) in enumerate(zip(lines, truths, strict=True), 1):
        fields = line[0].rpartition("output")[2].split()
        indices = point_files.parse_indices(fields, len(truth.points), f"{predictions}, row {row}")
        predicted.append(indices or ())
    return point_scores.score(task, predicted, truths)


def _check_counts(predictions: str, predicted: int, references: str, wanted: int) -> None:
    if predicted != wanted:
        raise InputError(
            f"{predictions} has {predicted:,} rows and {references} has {wanted:,}. "
            "Give one prediction for each row, in the same order."
        )
