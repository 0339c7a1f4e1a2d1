"""Fitting a model's confidence: write the dev rows' outputs, judge them, and fit to that."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_copy.confidence.calibration import Calibration
from keras_copy.confidence.correctness import CRITERIA, choose_criterion
from keras_copy.confidence.regression import fit_calibration
from keras_copy.data.pairs import checked_pairs
from keras_copy.data.splits import source_hash
from keras_copy.editing.long_pairs import split_long_pairs
from keras_copy.inference.batching import in_batches_of_text
from keras_copy.inference.writer import Writer
from keras_copy.models.text_model import TextModel
from keras_copy.ops.optimising import unoptimised
from keras_copy.ops.tensors import Tensor
from keras_copy.settings import DecodeSettings
from keras_copy.text.restoration import to_text
from keras_copy.text.words import Pair, to_strings

_MOST_ROWS = 2000  # More would cost time to decode, and gain little.


def calibrate(model: TextModel, dev: Sequence[Pair], decode: DecodeSettings | None = None) -> None:
    """Fit the confidence of `model`'s outputs under `decode`, and keep the fit in the model.

    `dev` holds (source, target) pairs that did not train the weights. Up to 2,000 are used.
    """
    writer = Writer(model, decode)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def write(sources: Tensor) -> dict[str, Any]:
        decoded = writer.write_strings(sources)
        return {"text": to_text(decoded.restored), "evidence": decoded.evidence}

    calibrate_with(write, writer, dev)


@unoptimised()
def calibrate_with(
    write: Callable[[Tensor], Mapping[str, Any]], writer: Writer, dev: Sequence[Pair]
) -> None:
    """`calibrate`, by a graph that is traced already: from sources to "text" and "evidence"."""
    model = writer.model
    pairs = split_long_pairs(checked_pairs(dev, "dev"), model.text)
    pairs = [pair for pair in pairs if all(map(str.strip, pair))]
    count = min(len(pairs), _MOST_ROWS)
    pairs = [pairs[i * len(pairs) // count] for i in range(count)]
    if not pairs:
        model.calibration = Calibration()
        return

    def observe(sources: list[str]) -> Iterator[tuple[bytes, np.ndarray]]:
        found = write(to_strings(sources))
        return zip(found["text"].numpy(), found["evidence"].signals.numpy(), strict=True)

    sources, targets = zip(*pairs, strict=True)
    rows = in_batches_of_text(observe, sources, model.text.max_source_characters)
    texts, signals = zip(*rows, strict=True)
    outputs = [text.decode() for text in texts]
    right_if = choose_criterion(pairs, outputs, not (writer.habits or writer.structure))
    model.calibration = fit_calibration(
        signals=np.array(signals, float),
        right=np.array([*map(CRITERIA[right_if].is_right, outputs, targets)]),
        groups=np.array([*map(source_hash, sources)], np.uint64),
        right_if=right_if,
    )
