"""The types of tensors, and masks, matches and shifts in `keras.ops`."""

from typing import Any

from keras import ops

Tensor = Any
IMPOSSIBLE = -1e9
"""The log-probability of what cannot happen. Finite, so that no NaN reaches a gradient."""
_LARGEST_LOGIT = 80.0  # TFLite takes log(1 + exp(x)) as it is written, and exp(89) overflows.
Inputs = dict[str, Tensor]
"""A batch. "source_words" is int32 [batch, positions], zero-padded; the rest is the embedder's."""


def mask_logits(logits: Tensor, mask: Tensor) -> Tensor:
    """Make logits [batch, steps, positions] impossible outside `mask` [batch, positions]."""
    return logits + ops.expand_dims(ops.where(mask, 0.0, IMPOSSIBLE), 1)


def is_possible(log_probs: Tensor) -> Tensor:
    return log_probs > IMPOSSIBLE / 2


def log_chances(logits: Tensor) -> tuple[Tensor, Tensor]:
    """The log-probabilities of yes and of no."""
    logits = ops.clip(logits, -_LARGEST_LOGIT, _LARGEST_LOGIT)
    return ops.log_sigmoid(logits), ops.log_sigmoid(-logits)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of `values` [batch, positions, width] over `mask`; zero where it is empty."""
    weights = ops.expand_dims(ops.cast(mask, values.dtype), -1)
    return ops.sum(values * weights, 1) / ops.maximum(ops.sum(weights, 1), 1.0)


def matches(words: Tensor, source_words: Tensor) -> Tensor:
    """bool [batch, steps, positions]: where each of `words` [batch, steps] is in the source."""
    return ops.equal(ops.expand_dims(words, 2), ops.expand_dims(source_words, 1))


def repeats(words: Tensor) -> Tensor:
    """float [batch, positions, positions]: 1 where another position has the same word."""
    positions = ops.arange(ops.shape(words)[1])
    others = ops.not_equal(positions[:, None], positions) & ops.expand_dims(words > 0, 1)
    return ops.cast(matches(words, words) & others, "float32")


def extend(same: Tensor) -> Tensor:
    """Of matches [batch, rows, columns], those where the row and the column before match too."""
    return same * ops.pad(same, [(0, 0), (1, 0), (1, 0)])[:, :-1, :-1]


def ahead(values: Tensor, *axes: int) -> Tensor:
    """Each value's successor along `axes`, and zero at the end."""
    rank = range(len(values.shape))
    padded = ops.pad(values, [(0, int(axis in axes)) for axis in rank])
    return padded[tuple(slice(int(axis in axes), None) for axis in rank)]


def shift(values: Tensor, by: int, axis: int, fill: float = 0) -> Tensor:
    """Move `values` towards the end of `axis`, filling its start."""
    rank = len(values.shape)
    padding = [(by if index == axis % rank else 0, 0) for index in range(rank)]
    kept = (slice(None),) * (axis % rank) + (slice(None, -by),)
    return ops.pad(values, padding, constant_values=fill)[kept]


def before(flags: Tensor) -> Tensor:
    """The flag of the token before each, on the last axis."""
    return shift(ops.cast(flags, "int32"), 1, -1) > 0


def after(flags: Tensor) -> Tensor:
    """The flag of the token after each."""
    return ahead(ops.cast(flags, "int32"), 1) > 0
