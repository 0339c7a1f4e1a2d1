"""Runs a keras-copy model of text. It needs only `pip install ai-edge-litert`.

    python model.py "some text"

    from model import Model
    Model("model.tflite").predict("some text")

Spans count code points, as Python's own indices do. A thread needs a `Model` of its own.
"""

import io
import json
import re
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

Row = dict[str, Any]
"""One input's outputs, under the names that the SavedModel has."""
Span = tuple[int, int]

NO_OUTPUT = -1e9
"""The score of an input that has none."""
_FLAGS = ("truncated", "declined", "cut")
EDIT = ("edit_begin", "edit_end", "edit_text", "edit_confidence")
_LISTS = {  # by the output that counts their items
    "count": ("tokens", "copied", "begin", "end"),
    "field_count": ("field_begin", "field_end", "field_confidence"),
    "edit_count": EDIT,
}
SURROGATE = re.compile("[\ud800-\udfff]")
_LEXEME = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\]:,]|[^\s{}\[\]:,"]+')


class Model:
    """`path` is a TFLite file, its folder or its bytes. `about` is by default the file's own."""

    def __init__(
        self,
        path: str | Path | bytes = Path(__file__).parent,
        about: Mapping[str, Any] | None = None,
    ) -> None:
        from ai_edge_litert.interpreter import Interpreter

        if not isinstance(path, bytes):
            path = (Path(path, "model.tflite") if Path(path).is_dir() else Path(path)).read_bytes()
        self.about = about or json.loads(zipfile.ZipFile(io.BytesIO(path)).read("keras-copy.json"))
        interpreter = Interpreter(model_content=path)
        names = interpreter.get_signature_list()
        self.runners = {name: interpreter.get_signature_runner(name) for name in names}
        self._size = int(self.runners["serving_default"].get_input_details()["source"]["shape"][0])

    def predict(self, text: str) -> dict[str, Any]:
        """What `keras-copy predict --json` gives."""
        return json.loads(json.dumps(as_json(self.answer(SURROGATE.sub("\ufffd", text)))))

    def answer(self, text: str, before_segment: Callable[[], None] = lambda: None) -> Row:
        if "splitting" not in self.about:
            return self.read(self.call("serving_default", text), text)
        row: Row = {"score": 0.0, "confidence": 1.0, **dict.fromkeys(_FLAGS, False)}
        row |= {name: [] for name in (*_LISTS["count"], *EDIT)}
        for begin, end, is_open in segments(text, self.about["splitting"]):
            before_segment()
            segment = text[begin:end].replace("\0", " ")  # NUL is padding.
            part = self.read(self.call("serving_default", segment), segment, begin)
            row["score"] = max(row["score"] + part["score"], NO_OUTPUT)
            row["confidence"] *= part["confidence"]
            row |= {flag: row[flag] or part.get(flag, False) for flag in _FLAGS}
            for name in _LISTS["count"]:
                row[name] += part[name]
            for index in range(part["edit_count"]):
                if is_kept(
                    (part["edit_begin"][index], part["edit_end"][index]), (begin, end), is_open
                ):
                    for name in part.keys() & EDIT:
                        row[name].append(part[name][index])
        edits = [*zip(row["edit_begin"], row["edit_end"], row["edit_text"], strict=True)]
        return row | {
            "text": applied(text, edits),
            "count": len(row["tokens"]),
            "edit_count": len(edits),
        }

    def call(self, signature: str, text: str) -> dict[str, Any]:
        """The file's own outputs."""
        import numpy as np

        source = np.array([self.readable(text)], f"<U{self._size}").view("<i4")
        return self.runners[signature](source=source)

    def readable(self, text: str) -> str:
        """As much of it as the file has room for."""
        return text[-self._size :] if self.about["text"]["keep"] == "end" else text[: self._size]

    def read(self, outputs: Mapping[str, Any], text: str, start: int = 0) -> Row:
        """From the file's `outputs` for a `text` that stands at `start` in the input."""
        start += max(len(text) - self._size, 0) * (self.about["text"]["keep"] == "end")
        single = outputs.keys() & {"score", "confidence", *_FLAGS, *_LISTS}
        row: Row = {name: outputs[name].item() for name in single}
        for count in single & _LISTS.keys():
            for name in outputs.keys() & {*_LISTS[count]} - {"tokens"}:
                row[name] = outputs[name][: row[count]].tolist()
                if name.endswith(("begin", "end")) and start:
                    row[name] = [at + start if at >= 0 else at for at in row[name]]
        row["tokens"] = [as_text(codes) for codes in outputs["tokens"][: row["count"]]]
        row["text"] = as_text(outputs["text"])
        row["truncated"] |= len(text) > self._size
        if "edit_count" in row:
            spans = zip(outputs["edit_text_begin"], outputs["edit_text_end"], strict=True)
            row["edit_text"] = [
                row["text"][a:b] for (a, b), _ in zip(spans, row["edit_end"], strict=False)
            ]
        if row.get("declined") and row["text"]:  # It could return only what it was given.
            row["text"] = text
        return row


def as_text(codes: Any) -> str:
    """From a zero-padded array of code points."""
    return codes.astype("<i4", copy=False).tobytes().decode("utf-32-le").replace("\0", "")


def as_json(row: Row) -> dict[str, Any]:
    """A line of `predict --json`, which has "declined" only where that is so."""
    line = {name: row[name] for name in ("text", "score", "confidence")}
    line |= {flag: bool(row[flag]) for flag in _FLAGS if flag != "declined" or row[flag]}
    tokens = zip(*(row[name] for name in _LISTS["count"]), strict=True)
    line["tokens"] = [
        {"text": x, "copied": round(p, 4), "span": _span(a, b)} for x, p, a, b in tokens
    ]
    if "edit_count" in row:
        edits = zip(*(row[name] for name in EDIT), strict=True)
        line["edits"] = [
            {"span": (a, b), "text": x, "confidence": round(p, 4)} for a, b, x, p in edits
        ]
    if not row["declined"] and isinstance(value := read_value(row["text"]), dict | list):
        places = None
        if "field_count" in row:
            fields = zip(*(row[name] for name in _LISTS["field_count"]), strict=True)
            places = [(_span(a, b), round(p, 4)) for a, b, p in fields]
        copies = [(token["text"], token["span"]) for token in line["tokens"]]
        line |= {"value": value, "fields": read_fields(row["text"], copies, places)}
    return line


def _span(begin: int, end: int) -> Span | None:
    return (begin, end) if begin >= 0 else None


# An editing model reads a text of any length, one segment at a time.


def segments(text: str, rule: Mapping[str, Any]) -> Iterator[tuple[int, int, tuple[bool, bool]]]:
    """Where each begins and ends, and whether it does so inside a sentence, for want of room."""

    def shortened(stretch: str, rewrites: str) -> str:
        for pattern, replacement in rule[rewrites]:
            stretch = re.sub(pattern, replacement, stretch, flags=re.ASCII)
        return stretch

    visible, end, stops = re.compile(rule["visible"]), 0, False
    while found := visible.search(text, end):
        begin, goes_on, stops = found.start(), stops, False
        kept = shortened(text[begin : begin + rule["longest"] + rule["lookahead"]], "to_first_end")
        if len(kept) > rule["longest"]:
            room = kept[: rule["usual"] + 1]
            if stops := not (kept := shortened(room, "to_last_end")):
                kept = shortened(room, "to_last_gap")
        end = begin + len(kept)
        yield begin, end, (goes_on, stops)


def is_kept(edit: Span, segment: Span, is_open: tuple[bool, bool]) -> bool:
    """The model takes a sentence that was cut for a whole one, and would mend its two ends."""
    return not any(cut and a == b for a, b, cut in zip(edit, segment, is_open, strict=True))


def applied(text: str, edits: Sequence[tuple[int, int, str]]) -> str:
    ends = [0, *(end for _, end, _ in edits)]
    parts = (text[end:begin] + new for end, (begin, _, new) in zip(ends, edits, strict=False))
    return "".join(parts) + text[ends[-1] :]


# An output that is JSON has a value, and fields: its strings, numbers, booleans and nulls.


def read_value(text: str) -> Any:
    """The JSON value that `text` is, or None if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def read_fields(
    text: str,
    tokens: Sequence[tuple[str, Span | None]],
    places: Sequence[tuple[Span | None, float | None]] | None,
) -> list[dict[str, Any]]:
    """Those of a JSON object or list, in order. A tagger gives each field's span and confidence as
    `places`. Otherwise the spans follow from those of the `tokens`."""
    leaves, placed = list(_leaves(text)), list(_placed(text, tokens)) if places is None else []
    found = places or [(_copied_from(leaf, placed), None) for _, leaf in leaves]
    return [
        {"path": path, "value": json.loads(leaf[0]), "span": span, "confidence": confidence}
        for (path, leaf), (span, confidence) in zip(leaves, found, strict=True)
    ]


def _leaves(text: str) -> Iterator[tuple[tuple, re.Match[str]]]:
    """Each leaf of valid JSON, with where it stands."""
    path: list[Any] = []  # None stands for a key that is yet to be read
    for lexeme in _LEXEME.finditer(text):
        if lexeme[0] in "{[":
            path.append(None if lexeme[0] == "{" else 0)
        elif lexeme[0] in "}]":
            path.pop()
        elif lexeme[0] == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif path and path[-1] is None:
            path[-1] = json.loads(lexeme[0])
        elif lexeme[0] != ":":
            yield tuple(path), lexeme


def _placed(
    text: str, tokens: Sequence[tuple[str, Span | None]]
) -> Iterator[tuple[int, int, Span | None]]:
    """Where each token begins and ends in `text`, and its span in the input.

    The backslash of an escape is left out, and so are tokens whose text another one holds.
    """
    end = 0
    for token, span in tokens:
        if not token.isprintable() and token not in text[end:]:  # A tab stands there as \t.
            token = json.dumps(token, ensure_ascii=False)[1:-1]
        if (begin := text.find(token, end)) < 0:
            return
        end = begin + len(token)
        if token and (span or token != "\\"):
            yield begin, end, span


def _copied_from(
    leaf: re.Match[str], placed: Sequence[tuple[int, int, Span | None]]
) -> Span | None:
    """The span of a leaf whose tokens follow each other in the input as they do in the output."""
    quote = int(leaf[0].startswith('"'))
    begin, end = leaf.start() + quote, leaf.end() - quote
    tokens = [token for token in placed if token[0] < end and begin < token[1]]
    spans = [span for _, _, span in tokens if span]
    # What a schema adds to close an output has no tokens.
    is_whole = tokens and leaf.string[begin : tokens[0][0]] in ("", "\\") and tokens[-1][1] >= end
    if not is_whole or len(spans) < len(tokens):
        return None
    gaps = (after[0] - before[1] for before, after in pairwise(tokens))
    steps = (after[0] - before[1] for before, after in pairwise(spans))
    # An escape makes a gap of the output longer than the input's, and never shorter.
    adjacent = all(0 <= step <= gap for step, gap in zip(steps, gaps, strict=True))
    return (spans[0][0], spans[-1][1]) if adjacent else None


if __name__ == "__main__":
    model = Model()
    for text in sys.argv[1:] or (line.rstrip("\r\n") for line in sys.stdin):
        sys.stdout.buffer.write(
            json.dumps(model.predict(text), ensure_ascii=False).encode() + b"\n"
        )
