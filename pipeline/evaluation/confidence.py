"""What an export's confidence is worth: on the test rows, and in words."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from keras_copy.confidence.correctness import CRITERIA
from keras_copy.confidence.reliability import reliability
from serving.runtime.prediction import Prediction

# On fewer rows, chance alone gives true probabilities a calibration error of more than about 0.05.
_FEWEST_ROWS = 300
_FEWEST_OF_A_KIND = 10
_UNFITTED = (
    "The confidence is only a guess: it needs dev rows whose sources are not in the training data."
)


class Note(NamedTuple):
    text: str
    warns: bool = False


def judge_confidence(
    described: Mapping[str, Any] | None, predictions: Sequence[Prediction], targets: Sequence[str]
) -> dict[str, Any] | None:
    """What an export says of its confidence, with "test": its reliability on these rows.

    A declined row does not show its output, so it cannot be judged.
    """
    if described is None:
        return None
    answered = [(p, t) for p, t in zip(predictions, targets, strict=True) if not p.declined]
    if not described["rows"] or not answered:
        return dict(described)
    is_right = CRITERIA[described["right_if"]].is_right
    figures = reliability(
        [p.confidence or 0.0 for p, _ in answered], [is_right(p.text, t) for p, t in answered]
    )
    return {**described, "test": figures | {"declined": len(predictions) - len(answered)}}


def explain_confidence(described: Mapping[str, Any] | None) -> list[Note]:
    """What the confidence means, what its threshold does, and what the dev rows cannot promise."""
    if not described:
        return []
    rows, right = described["rows"], described["right"]
    if not rows:
        return [Note(_UNFITTED, True)]
    notes = [
        Note(
            f"The confidence is the probability that the output "
            f"{CRITERIA[described['right_if']].phrase}. It was fitted on {rows:,} dev rows, of "
            f"which {right:,} were right."
        )
    ]
    if rows < _FEWEST_ROWS:
        text = f"There are too few dev rows to promise anything. Give at least {_FEWEST_ROWS}."
        notes.append(Note(text, True))
    elif min(right, rows - right) < _FEWEST_OF_A_KIND:
        kind = "right" if 2 * right < rows else "wrong"
        text = f"Too few dev outputs were {kind} to learn what a {kind} one looks like."
        notes.append(Note(text, True))
    if point := described.get("declining"):
        notes.append(
            Note(
                f"Below a confidence of {point['min_confidence']:.3f}, the model declines. It "
                f"answers {point['answered']:.1%} of the dev rows, and {point['right']:.1%} of "
                f"those answers are right. Of new rows like them, expect at least "
                f"{point['at_least']:.1%}."
            )
        )
        if test := described.get("test"):
            right = sum(part["rows"] * part["right"] for part in test["bins"]) / test["rows"]
            answered = test["rows"] / (test["rows"] + test["declined"])
            text = (
                f"It answers {answered:.1%} of the test rows, and {right:.1%} of those are right."
            )
            notes.append(Note(text))
    return notes
