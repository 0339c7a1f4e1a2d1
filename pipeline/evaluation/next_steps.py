"""What would help a text model most, judged from how its training went."""

from collections.abc import Mapping
from typing import Any

from pipeline.config import RunConfig

_FEW_PAIRS = 5000
_LATE = 0.9  # of the steps
_STILL_GAINING = 0.002  # of token accuracy, over the second half of training
_GOOD_ENOUGH = 99.0


def next_steps(
    config: RunConfig, pairs: int, training: Mapping[str, Any], exact: float, to_label: str | None
) -> list[str]:
    """Suggestions, the most promising first. `exact` is the dev rows' exact match."""
    if exact >= _GOOD_ENOUGH:
        return []
    history, steps, kind = training["history"], training["steps"], config.teacher_kind
    halfway = next((row for row in history if row["step"] >= steps / 2), None)
    gain = halfway and history[-1].get("dev_accuracy", 0) - halfway.get("dev_accuracy", 0)
    was_gaining = training["best_step"] >= _LATE * steps and (gain or 0) >= _STILL_GAINING
    few = pairs < _FEW_PAIRS
    command = "keras-copy suggest RUN --input SOURCES --out next.csv"
    suggestions = [
        (
            few and not config.data.unlabelled,
            f"Sources with no targets. With only {pairs:,} pairs, a few thousand of them help. "
            "Give them with --unlabelled FILE.",
        ),
        (
            kind in ("self", "none") and bool(config.data.unlabelled),
            "A teacher that knows the language: --teacher minilm for English, "
            "bert-multilingual for other languages, or the URL of a large model.",
        ),
        (
            was_gaining and not few,
            "More time. The model was still improving when training ended, so raise --minutes.",
        ),
        (
            few or not was_gaining,
            f"More pairs. Correct the guesses in {to_label}, and train on them too."
            if to_label
            else f"More pairs. To find the sources that would teach most, run: {command}",
        ),
        (
            not (few or was_gaining or config.model.pretrained),
            "A pretrained encoder, if a larger and slower model will do: --preset minilm.",
        ),
    ]
    return [text for applies, text in suggestions if applies]
