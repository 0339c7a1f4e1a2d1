"""Which of a teacher's answers become training pairs."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

from beam_jobs.labelling.answers import Answer
from beam_jobs.readers.rows import BY_MODEL, LABELLED_BY
from keras_copy.data.shards import Pair
from keras_copy.tasks.text_task import TextTask
from keras_copy.text.tokens.characters import fold
from keras_copy.text.tokens.patterns import tokenize
from pipeline.evaluation.faithfulness import invented

_GROUNDING = {"invented_numbers": "invents a number", "invented_names": "invents a word"}
_USUAL = 10.0  # Where more percent of the real targets invent such a thing, so may a label.
_LENGTH_BANDS = 5
_COMMON_ROWS = 3


class LabelledSource(NamedTuple):
    source: str
    answer: Answer
    """Its `problem` is why the label is dropped."""

    def to_json(self) -> dict[str, Any]:
        answer = self.answer
        row = {"source": self.source, "target": answer.text, "confidence": answer.confidence}
        return (
            row | {LABELLED_BY: BY_MODEL} | ({"reason": answer.problem} if answer.problem else {})
        )


def filter_labels(
    answers: Mapping[str, Answer], pairs: Sequence[Pair], task: TextTask, keep: float
) -> list[LabelledSource]:
    """Each source's answer, with its first problem. `pairs` are real ones."""
    rows = Counter(word for _, target in pairs for word in set(tokenize(fold(target))))
    common = {word for word, count in rows.items() if count > 1}
    usual = invented([target for _, target in pairs], [source for source, _ in pairs], common, ())
    coverage = _Coverage(pairs)
    checked = [name for name in _GROUNDING if usual[name] <= _USUAL]

    def problem(source: str, text: str) -> str | None:
        if not text.strip():
            return "empty"
        if unwritable := task.problem((source, text)):
            return unwritable[0].removeprefix("target ")
        found = invented([text], [source], rows, ())
        lacks = "leaves out too much" if coverage(source, text) < coverage.usual else None
        return next((_GROUNDING[name] for name in checked if found[name]), lacks)

    judged = {
        source: answer._replace(problem=answer.problem or problem(source, answer.text))
        for source, answer in answers.items()
    }
    for source in _unsure(judged, keep):
        judged[source] = judged[source]._replace(problem="low confidence")
    return [LabelledSource(*item) for item in judged.items()]


class _Coverage:
    """How much a target keeps of those words of its source that real targets mostly keep."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._rows = Counter(word for source, _ in pairs for word in _words(source))
        self._seen, self._kept = Counter[str](), Counter[str]()
        for source, target in pairs:
            self._seen.update(map(self._kind, _words(source)))
            self._kept.update(map(self._kind, _words(source) & _words(target)))
        own = sorted(starmap(self, pairs))
        self.usual = own[len(own) // 10] if own else 0.0
        """Nine real targets in ten have at least this."""

    def __call__(self, source: str, target: str) -> float:
        kinds = {word: self._kind(word) for word in _words(source)}
        wanted = {word for word, kind in kinds.items() if 2 * self._kept[kind] > self._seen[kind]}
        return len(wanted & _words(target)) / len(wanted) if wanted else 1.0

    def _kind(self, word: str) -> str:
        """Rare words count as one, and so do rare numbers."""
        return word if self._rows[word] >= _COMMON_ROWS else "#" if word.isdigit() else ""


def _words(text: str) -> set[str]:
    return {word for word in tokenize(fold(text)) if word.isalnum()}


def _unsure(answers: Mapping[str, Answer], keep: float) -> list[str]:
    """Among outputs of like length, since otherwise only the short ones would be left."""
    usable = [
        x for x, answer in answers.items() if not answer.problem and answer.confidence is not None
    ]
    usable.sort(key=lambda source: len(answers[source].text))
    size, dropped = math.ceil(len(usable) / _LENGTH_BANDS) or 1, []
    for start in range(0, len(usable), size):
        band = sorted(usable[start : start + size], key=lambda x: -(answers[x].confidence or 0))
        dropped += band[math.ceil(keep * len(band)) :]
    return dropped


def count_labels(labels: Sequence[LabelledSource]) -> dict[str, Any]:
    """How many are kept, and how many dropped, by reason."""
    reasons = Counter(label.answer.problem for label in labels)
    return {"kept": reasons.pop(None, 0), "dropped": dict(reasons.most_common())}


def describe_counts(counts: Mapping[str, Any]) -> str:
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in counts["dropped"].items())
    return f"{counts['kept']:,} model-labelled pairs are kept" + f"; dropped: {dropped}" * bool(
        dropped
    )


def write_labels(path: Path, labels: Sequence[LabelledSource]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(json.dumps(label.to_json(), ensure_ascii=False) + "\n" for label in labels)
