"""An editing model's outputs under several margins, from one trace of its graph."""

from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from keras_copy.settings import DecodeSettings
from keras_copy.tasks.writer import Writer


def outputs_by_margin(
    model: Any, decode: DecodeSettings, sources: Sequence[str], margins: Sequence[float]
) -> Iterator[list[str]]:
    writer = Writer(model, decode)
    writer.graph.margin = margin = tf.Variable(0.0, trainable=False)
    for value in margins:
        margin.assign(value)
        yield writer.predict(sources)
