"""What `--preset edit` gives on disfl_qa, and what `decode.edit_margin` trades.

    python benchmarks/editing.py --data FOLDER [--out runs/editing] [--minutes 5 | --steps N]

It calls the `keras-copy` on PATH, as a user would, and goes on from a run that is already there.
Further options go to `keras-copy run`. The figures go into docs/results.md.
"""

import argparse
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from data_sets import file_options, pairs, read
from results_page import table, write_section

import serving
from serving.runtime.predictor import Predictor

NAME = "disfl_qa"
MARGINS = (0, 1, 2, 4, 8)
ROWS_A_TEXT = 50

Pairs = Sequence[tuple[str, str]]


def percent(flags: Sequence[bool]) -> str:
    return f"{100 * sum(flags) / len(flags):.1f}"


def outputs(model: Predictor, texts: Sequence[str]) -> list[str]:
    return [prediction.text for prediction in model.predict(texts)]


def clean_untouched(model: Predictor, rows: Pairs) -> str:
    clean = [target for _, target in rows]
    return percent([*map(str.__eq__, outputs(model, clean), clean)])


def right_in_long_texts(model: Predictor, rows: Pairs) -> str:
    """Rows are joined by spaces. One is right if the edits inside it turn it into its target."""
    groups = [rows[at : at + ROWS_A_TEXT] for at in range(0, len(rows), ROWS_A_TEXT)]
    texts, right = [" ".join(source for source, _ in group) for group in groups], []
    for group, prediction in zip(groups, model.predict(texts), strict=True):
        start = 0
        for source, target in group:
            text, stop = source, start + len(source)
            for edit in reversed(prediction.edits or ()):
                begin, end = edit.span
                if begin <= stop and end >= start:
                    text = text[: max(begin - start, 0)] + edit.text + text[end - start :]
            right.append(text == target)
            start = stop + 1
    return percent(right)


def quality(run: Path, export: Path, splits: dict[str, Pairs]) -> str:
    figures, model = json.loads((run / "metrics.json").read_bytes()), serving.load(export)
    rows = [
        [
            f"`{NAME}` {split}",
            f"{figures[split]['exact_text']:.1f}",
            right_in_long_texts(model, given),
            clean_untouched(model, given),
            f"{figures['steps']:,}",
        ]
        for split, given in splits.items()
    ]
    joined = f"The same, with {ROWS_A_TEXT} rows joined into one text"
    return table(["Rows", "`exact_text`", joined, "Clean questions untouched, %", "Steps"], rows)


def trade_off(export: Path, dev: Pairs) -> str:
    rows, changed = [], [(source, target) for source, target in dev if source != target]
    for margin in MARGINS:
        model = serving.load(export, {"edit_margin": margin})
        written = list(zip(outputs(model, [source for source, _ in changed]), changed, strict=True))
        right = percent([text == target for text, (_, target) in written])
        missed = percent([text == source for text, (source, _) in written])
        wrong = percent([text not in pair for text, pair in written])
        rows.append([margin, right, missed, wrong, clean_untouched(model, dev)])
    header = ["`decode.edit_margin`", "Right, %", "Left as it was, %", "Wrongly edited, %"]
    return table([*header, "Clean questions untouched, %"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/editing"))
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--minutes", type=float, default=5)
    budget.add_argument("--steps", type=int)
    options, others = parser.parse_known_args()
    data, run = options.data / NAME, options.out / NAME
    length = f"--steps={options.steps}" if options.steps else f"--minutes={options.minutes}"
    command = ["keras-copy", "run", "--preset=edit", *file_options(data), f"--out={run}", length]
    subprocess.run([*command, *others], check=True)
    splits = {split: pairs(read(data, split)) for split in ("dev", "test")}
    for section, measure in [
        ("editing", lambda: quality(run, run / "export", splits)),
        ("edit-margin", lambda: trade_off(run / "export", splits["dev"])),
    ]:
        write_section(section, markdown := measure())
        print(markdown, flush=True)
