"""What a step of a model offers to the search."""

from typing import NamedTuple

from keras_copy.ops.tensors import Tensor


class Candidates(NamedTuple):
    """The ways to continue each beam. No two possible candidates of a beam write the same word."""

    log_prob: Tensor  # float [batch, beams, candidates]
    word: Tensor  # int32 [batch, candidates]: extended id


class Prefix(NamedTuple):
    """What each beam has written."""

    words: Tensor  # int32 [batch, beams, steps], zero-padded
    length: Tensor  # int32: a scalar, or [batch, beams] where a constraint forces words
