"""`keras-copy score`."""

import json
import sys
from typing import Annotated

import typer

from keras_copy.errors import InputError
from pipeline.cli.reading import ReadOverrides, read_settings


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
) -> None:
    """Score predictions: ROUGE, BLEU, chrF and more for text, the paper's scores for points."""
    if task == "text":
        scores = _score_text(predictions, references, stem, overrides)
    else:
        scores = _score_points(task, predictions, references)
    if as_json:
        print(json.dumps(scores))
    else:
        for name, value in scores.items():
            print(f"{name:<12}{value:8.{4 if name == 'length' else 2}f}")


def _score_text(
    predictions: str, references: str, stem: bool, overrides: list[str] | None
) -> dict[str, float]:
    from beam_jobs.readers import read_column
    from pipeline import metrics

    settings = read_settings(None, None, overrides)
    print(f"Tokens are {metrics.TOKENIZATION}.", file=sys.stderr)

    # `predict` escapes line breaks, and summary-level ROUGE-L needs them.
    def rows(spec: str) -> list[list[str]]:
        return [[text.replace("\\n", "\n") for text in row] for row in read_column(spec, settings)]

    predicted, wanted = [row[0] for row in rows(predictions)], rows(references)
    _check_counts(predictions, len(predicted), references, len(wanted))
    return metrics.score(predicted, wanted, stem)


def _score_points(task: str, predictions: str, references: str) -> dict[str, float]:
    from beam_jobs.readers import read_column
    from pipeline import point_files
    from pipeline.evaluation import point_scores
    from pipeline.synthetic import point_sets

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
