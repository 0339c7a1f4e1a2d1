"""Why a model does not give the answer that the user wanted."""

import math
from itertools import takewhile
from typing import Any, NamedTuple

from keras_copy.settings import DecodeSettings
from keras_copy.tasks.text_task import task_of
from keras_copy.text.json_values import container_in, leaves
from keras_copy.text.tokens.normal_form import nfc
from keras_copy.text.tokens.patterns import SPACED_TOKEN, WORD, tokenize
from pipeline.evaluation.must_pass import passes
from serving.runtime.prediction import Prediction


class Expectation(NamedTuple):
    agreed: str
    """The wanted answer, up to where the model first prefers another."""
    rest: str
    sentences: list[str]


def expectation(
    model: Any, decode: DecodeSettings, source: str, wanted: str, prediction: Prediction
) -> Expectation:
    from keras_copy.tasks.judging import judge

    wanted, output = nfc(wanted), nfc(prediction.text)
    if problem := task_of(model.text, model.vocabulary.targets, decode).problem((source, wanted)):
        return Expectation(wanted, "", ["The model cannot write it: the {} ({}).".format(*problem)])
    own_answer = wanted if prediction.declined else output
    theirs, ours = judge(model, [(source, wanted), (source, own_answer)], decode)
    if theirs.problem:
        return Expectation(wanted, "", [f"The model cannot write it: it {theirs.problem}."])
    chance = f"The model gives it a probability of {_percent(theirs.log_prob)}"
    if passes(output, wanted):
        return Expectation(wanted, "", [f"{chance}, and writes it."])
    lacking = _lacking(model, source, wanted)
    if lacking and not model.vocabulary.lossless:
        return Expectation(wanted, "", [f"The model cannot write it: {lacking}."])
    if prediction.declined:
        return Expectation(wanted, "", [f"{chance}. It declines this input."])
    at, choice = _parting(wanted, output)
    own = "" if ours.problem else f", and its own answer {_percent(ours.log_prob)}"
    sentences = [f"{chance}{own}.", choice]
    if lacking:
        sentences.append(f"It could only spell that out, which it seldom does: {lacking}.")
    elif not ours.problem and theirs.log_prob > ours.log_prob:
        sentences.append(
            "Yours is likelier, so a decode setting, such as beam or edit_margin, is the cause."
        )
    return Expectation(wanted[:at], wanted[at:], sentences)


def _parting(wanted: str, output: str) -> tuple[int, str]:
    """Where in `wanted` the two part, and what the model has there."""
    theirs, ours = (dict(leaves(container_in(text) or {})) for text in (wanted, output))
    if theirs and ours and (paths := [x for x in theirs | ours if theirs.get(x) != ours.get(x)]):

        def place(path: tuple) -> int:
            found = wanted.find(theirs[path]) if path in theirs else -1
            return found if found >= 0 else len(wanted)

        path = min(paths, key=lambda path: (place(path), repr(path)))
        values = (side.get(path, "nothing") for side in (ours, theirs))
        return place(path), "For {}, it prefers {} to {}.".format(".".join(map(str, path)), *values)
    tokens = [SPACED_TOKEN.findall(text) for text in (output, wanted)]
    shared = [a for a, _ in takewhile(lambda both: both[0] == both[1], zip(*tokens, strict=False))]
    following = (f'"{x[len(shared)].strip()}"' if x[len(shared) :] else "the end" for x in tokens)
    return len("".join(shared)), "At the mark, it prefers {} to {}.".format(*following)


def _lacking(model: Any, source: str, wanted: str) -> str | None:
    """Which words of a text can be neither copied nor generated."""
    vocabulary = model.vocabulary
    if container_in(wanted) is not None or vocabulary.unit != "words":
        return None
    known = {*vocabulary.words[: model.head.vocabulary_size], *tokenize(source)}
    words = [
        x
        for x in dict.fromkeys(WORD.findall(wanted))
        if x.isalpha() and x.lower() not in known and x not in source
    ]
    return (
        f"the source lacks {', '.join(words)}, and so do the words that it knows" if words else None
    )


def _percent(log_prob: float) -> str:
    share = math.exp(log_prob)
    return f"{share:.1%}" if share >= 0.001 else f"under 0.1% (log {log_prob:.1f})"
