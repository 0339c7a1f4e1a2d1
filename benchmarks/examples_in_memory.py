"""Training examples with no files, for the benchmarks that build their own models."""

from collections.abc import Sequence
from functools import partial

import tensorflow as tf

from keras_copy.data.records import PairEncoder, parse_record


def to_examples(encoder: PairEncoder, pairs: Sequence[tuple[str, str]]) -> tf.data.Dataset:
    """Single examples of the pairs that can be encoded."""
    records = tf.constant([*filter(None, encoder.encode(pairs).records)], tf.string)
    parse = partial(parse_record, features=encoder.features)
    return tf.data.Dataset.from_tensor_slices(records).map(parse)
