"""What `restore` makes text of."""

from typing import NamedTuple

import tensorflow as tf


class Choices(NamedTuple):
    """What a model decided to write. int32 [batch, steps], but for `count`."""

    words: tf.Tensor
    positions: tf.Tensor  # where the word is in the source, or -1
    cases: tf.Tensor
    gaps: tf.Tensor | None  # None leaves spacing to `restore`
    count: tf.Tensor  # [batch]
    inside: tf.Tensor | None = None  # bool, with grounding: goes on with a unit of the source
    copied_gaps: tf.Tensor | None = None  # bool: the gap is the source's own white space
