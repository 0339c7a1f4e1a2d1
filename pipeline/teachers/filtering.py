"""Which of a teacher's answers become training pairs."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from beam_jobs.labelling.answers import Answer
from beam_jobs.readers.rows import LABELLED_BY
from keras_copy.data.shards import Pair
from keras_copy.tasks.text_task import TextTask
from keras_copy.text.tokens.characters import fold
from keras_copy.text.tokens.patterns import tokenize
from pipeline.evaluation.faithfulness import invented

_GROUNDING = {"invented_numbers": "invents a number", "invented_names": "invents a word"}
_USUAL = 10.0  # Where more percent of the real targets invent such a thing, so may a label.
_LENGTH_BANDS = 5


class LabelledSource(NamedTuple):
    source: str
    answer: Answer
    """Its `problem` is why the label is dropped."""

    def to_json(self) -> dict[str, Any]:
        answer = self.answer
        row = {"source": self.source, "target": answer.text, "confidence": answer.confidence}
        return row | {LABELLED_BY: "model"} | ({"reason": answer.problem} if answer.problem else {})


def filter_labels(
    answers: Mapping[str, Answer], pairs: Sequence[Pair], task: TextTask, keep: float
) -> list[LabelledSource]:
    """Each source's answer, with its first problem. `pairs` are real ones."""
    rows = Counter(word for _, target in pairs for word in set(tokenize(fold(target))))
    common = {word for word, count in rows.items() if count > 1}
    usual = invented([target for _, target in pairs], [source for source, _ in pairs], common, ())
    checked = [name for name in _GROUNDING if usual[name] <= _USUAL]

    def problem(source: str, text: str) -> str | None:
        if not text.strip():
            return "empty"
        if unwritable := task.problem((source, text)):
            return unwritable[0].removeprefix("target ")
        found = invented([text], [source], rows, ())
        return next((_GROUNDING[name] for name in checked if found[name]), None)

    judged = {
        source: answer._replace(problem=answer.problem or problem(source, answer.text))
        for source, answer in answers.items()
    }
    for source in _unsure(judged, keep):
        judged[source] = judged[source]._replace(problem="low confidence")
    return [LabelledSource(*item) for item in judged.items()]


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
