"""A teacher that is one of our own models."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from beam_jobs.labelling.answers import Answer
from beam_jobs.labelling.job import Keep
from keras_copy.settings import DecodeSettings


@dataclass(frozen=True)
class TrainedTeacher:
    """Its questions are sources, and its `model` a `model.keras` that has this `digest`."""

    digest: str
    decode: str
    """`DecodeSettings`, as JSON."""

    def __call__(
        self, questions: Sequence[str], keep: Keep, model: Path | None, deadline: float = math.inf
    ) -> dict[str, Answer]:
        answers = dict(zip(questions, _load(self, model)(questions), strict=True))
        keep(answers)
        return answers


@lru_cache(maxsize=1)
def _load(teacher: TrainedTeacher, path: Path) -> Callable[[Sequence[str]], list[Answer]]:
    import tensorflow as tf

    import keras_copy
    from keras_copy.inference.batching import in_batches_of_text
    from keras_copy.ops.optimising import unoptimised
    from keras_copy.text.restoration import to_text
    from keras_copy.text.words import to_strings

    decode = DecodeSettings.model_validate_json(teacher.decode)
    writer = keras_copy.Writer(keras_copy.load_model(path), decode)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def write(sources: tf.Tensor) -> tuple[tf.Tensor, ...]:
        decoded = writer.write_strings(sources)
        return to_text(decoded.restored), writer.confidence(decoded.evidence), decoded.cut

    def answer(sources: list[str]) -> list[Answer]:
        columns = (x.numpy().tolist() for x in write(to_strings(sources)))
        return [
            Answer(text.decode(), confidence, "cut at a length limit" if cut else None)
            for text, confidence, cut in zip(*columns, strict=True)
        ]

    @unoptimised()
    def answer_all(sources: Sequence[str]) -> list[Answer]:
        return list(in_batches_of_text(answer, sources, writer.window.characters))

    return answer_all
