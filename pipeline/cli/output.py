"""Results on standard output: exactly one line for each input row."""

import json
import math
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pipeline.reports.marking import copied_runs
from serving.runtime.model import NO_OUTPUT
from serving.runtime.prediction import Prediction

_COPIED = ("\x1b[1;36m", "\x1b[0m")
# Everything that ends a line for some reader, or that a terminal would obey.
_CONTROLS = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r"}


def print_predictions(predictions: Iterable[Prediction], as_json: bool) -> None:
    """Print a line for each prediction as it comes. A terminal shows copied words in colour."""
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for row, prediction in enumerate(predictions, 1):
        for notice in _notices(prediction, as_json):
            print(f"Row {row} {notice}.", file=sys.stderr)
        if as_json:
            line = json_line(prediction.to_json())
        else:
            line = mark_copied(prediction, *_COPIED) if colour else one_line(prediction.text)
        print(line, flush=True)


def _notices(prediction: Prediction, as_json: bool) -> Iterator[str]:
    if prediction.truncated:
        yield "is truncated: it is longer than text.max_source_tokens, and only a part was read"
    if prediction.declined and not as_json:
        if prediction.score <= NO_OUTPUT / 10:
            yield "is declined: the model has no valid output for it"
        elif prediction.truncated:
            yield "is declined"
        elif prediction.edits is not None:
            yield "is declined, at least in part: text that the model is unsure of is left as it is"
        else:
            sure = (
                ""
                if prediction.confidence is None
                else f", and its confidence {prediction.confidence:.3f}"
            )
            yield f"is declined: its score is {prediction.score:.3g}{sure}"
    if prediction.cut:
        yield "is cut: it met a length limit, or its schema had to close it"


def one_line(text: str) -> str:
    """Escape line breaks and control characters."""
    return _CONTROLS.sub(lambda m: _SHORT_ESCAPES.get(m[0], f"\\u{ord(m[0]):04x}"), text)


def json_line(content: Any) -> str:
    """JSON on one line, with other scripts left readable."""
    return one_line(json.dumps(content, ensure_ascii=False))


def mark_copied(prediction: Prediction, before: str, after: str) -> str:
    """The text on one line, with each run of copied tokens between `before` and `after`."""
    return "".join(
        before + one_line(piece) + after if copied else one_line(piece)
        for piece, copied in copied_runs(prediction)
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> None:
    """Print aligned columns: the first `labels` to the left, and the figures to the right.

    Figures that a terminal has no room for go on in another table below.
    """
    lines = [[one_line(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf
    blocks = [list(range(labels))]
    for column in range(labels, len(widths)):
        if blocks[-1][labels:] and sum(widths[i] + 2 for i in blocks[-1]) + widths[column] > room:
            blocks.append(list(range(labels)))
        blocks[-1].append(column)
    for number, block in enumerate(blocks):
        if number:
            print()
        for line in lines:
            cells = (f"{line[i]:{'<' if i < labels else '>'}{widths[i]}}" for i in block)
            if any(line[i] for i in block[labels:] or block):
                print("  ".join(cells).rstrip())
