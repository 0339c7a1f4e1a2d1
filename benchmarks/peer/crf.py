"""What a user would write instead: an SVM for the tool, and a CRF over words for each tool."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pycrfsuite
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+|[^\w\s]")
TRAINING = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "feature.possible_transitions": True}


class CrfTagger:
    """For targets that are one call or record. It leaves out rows whose values it cannot find."""

    def __init__(self, pairs: Sequence[tuple[str, str]], folder: Path) -> None:
        calls = [_call(json.loads(target)) for _, target in pairs]
        values = [value for _, fields in calls for value in fields.values()]
        self._always_lists = all(isinstance(value, list) for value in values)
        trainers = defaultdict(lambda: pycrfsuite.Trainer(params=TRAINING, verbose=False))
        for (source, _), (tool, fields) in zip(pairs, calls, strict=True):
            words, trainer = TOKEN.findall(source), trainers[tool]
            if tags := _tags(words, fields):
                trainer.append(_features(words), tags)
        self._taggers = {tool: pycrfsuite.Tagger() for tool in trainers}
        for number, (tool, trainer) in enumerate(trainers.items()):
            trainer.train(file := str(folder / f"{number}.crf"))
            self._taggers[tool].open(file)
        self._tools = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LinearSVC())
        if len(trainers) > 1:
            self._tools.fit([source for source, _ in pairs], [tool for tool, _ in calls])

    def predict(self, source: str) -> str:
        [tool] = self._tools.predict([source]) if len(self._taggers) > 1 else self._taggers
        tokens, spans = list(TOKEN.finditer(source)), []
        tags = self._taggers[tool].tag(_features([token[0] for token in tokens]))
        for token, tag, last in zip(tokens, tags, ["O", *tags], strict=False):
            if tag[0] == "I" and tag[2:] == last[2:]:
                spans[-1][2] = token.end()
            elif tag != "O":
                spans.append([tag[2:], *token.span()])
        found = defaultdict(list)
        for field, begin, end in spans:
            found[field].append(source[begin:end])
        fields = {k: x if self._always_lists or x[1:] else x[0] for k, x in found.items()}
        return json.dumps({"name": tool, "arguments": fields} if tool else fields)


def _call(target: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    return (target["name"], target["arguments"]) if "arguments" in target else ("", target)


def _tags(words: list[str], fields: dict[str, Any]) -> list[str] | None:
    """A value takes the next free place that has it."""
    tags, at = ["O"] * len(words), 0
    for field, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            size = len(wanted := TOKEN.findall(str(value)))
            starts = (i for i in range(len(words)) if words[i : i + size] == wanted)
            if not (free := [i for i in starts if set(tags[i : i + size]) == {"O"}]):
                return None
            begin = next((i for i in free if i >= at), free[0])
            tags[begin : (at := begin + size)] = [f"B-{field}"] + [f"I-{field}"] * (size - 1)
    return tags


def _features(words: list[str]) -> list[list[str]]:
    lower = ["<"] * 2 + [word.lower() for word in words] + [">"] * 2
    shapes = [
        re.sub(r"(.)\1{3,}", r"\1\1\1\1", re.sub(r"\d", "9", re.sub("[A-Z]", "A", x)))
        for x in ["<", *(re.sub("[a-z]", "a", word) for word in words), ">"]
    ]
    return [
        [f"w{j}={lower[i + j]}" for j in range(5)]
        + [f"b{j}={lower[i + j]} {lower[i + j + 1]}" for j in (1, 2)]
        + [f"s{j}={shapes[i + j]}" for j in range(3)]
        + [f"{n}={lower[i + 2][:n] if n > 0 else lower[i + 2][n:]}" for n in (2, 3, -2, -3)]
        for i in range(len(words))
    ]
