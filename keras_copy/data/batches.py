"""Batches of examples of like length, so that little arithmetic is spent on padding."""

import tensorflow as tf

from keras_copy.ops.tensors import Inputs

_SHUFFLE_EXAMPLES = 20_000
_POOL_BATCHES = 36
_SOURCE_BANDS = 6
_PADDING_ROOM = 2.0  # times the limit of tokens
_SIZES = [size << power for power in range(20) for size in (17, 25)]  # 68 holds a batch of 65


def batches(
    examples: tf.data.Dataset, size: int, tokens: int, seed: int | None = None
) -> tf.data.Dataset:
    """One pass over `examples` in batches of about `size` examples or `tokens` tokens at most.

    Features named "source_..." and "target_..." are padded to their side's length, which takes a
    batch to twice `tokens` at most. A `seed` shuffles, anew on each pass.
    """
    if seed is not None:
        examples = examples.shuffle(_SHUFFLE_EXAMPLES, seed)
    pools = examples.padded_batch(size * _POOL_BATCHES)
    cut = pools.flat_map(lambda pool: _buckets(pool, size, tokens))
    return cut if seed is None else cut.shuffle(4 * _POOL_BATCHES, seed)


def in_few_shapes(batch: Inputs) -> Inputs:
    """Pad rows and tokens up to one of a few sizes, since XLA compiles for each shape anew."""

    def padded(values: tf.Tensor) -> tf.Tensor:
        sizes = tf.shape(values)[:2]
        rounded = tf.gather(_SIZES, tf.searchsorted(_SIZES, sizes))
        rest = [[0, 0]] * (values.shape.rank - 2)
        return tf.pad(values, [[0, rounded[0] - sizes[0]], [0, rounded[1] - sizes[1]], *rest])

    return tf.nest.map_structure(padded, batch)


def _buckets(pool: Inputs, size: int, tokens: int) -> tf.data.Dataset:
    sides = {"source": pool["source_words"]}
    sides["target"] = pool["target_kinds" if "target_kinds" in pool else "target_words"]
    lengths = {side: tf.math.count_nonzero(x, 1, dtype=tf.int32) for side, x in sides.items()}
    subwords = {}
    if "subword_ids" in pool:
        subwords["subword"] = tf.math.count_nonzero(pool["subword_ids"], 1, dtype=tf.int32)
    count = tf.size(lengths["source"])
    # Bands of source length, each sorted by target length, up and down in turn so that they join.
    rank = tf.argsort(tf.argsort(lengths["source"], stable=True))
    band = rank * _SOURCE_BANDS // count
    order = tf.argsort(band * 2**16 + (1 - band % 2 * 2) * lengths["target"], stable=True)
    total = tf.cast(tf.gather(lengths["source"] + lengths["target"], order), tf.float64)
    filled = tf.cumsum(tf.clip_by_value(total / tokens, 1 / size, 1.0))
    parts = tf.math.ceil(filled[-1] - 1e-6)
    _, batch_of = tf.unique(tf.math.ceil(filled * parts / filled[-1] - 1e-6))

    def fitting(index: tf.Tensor) -> tf.data.Dataset:
        """A batch's rows, in equal parts if padding to one long row would take too much memory."""
        rows = tf.boolean_mask(order, tf.equal(batch_of, tf.cast(index, tf.int32)))
        width = sum(tf.reduce_max(tf.gather(length, rows)) for length in lengths.values())
        # In floats, since `tokens` may be too large for an integer type.
        most = tf.maximum(_PADDING_ROOM * tokens // tf.cast(tf.maximum(width, 1), tf.float64), 1)
        pieces = tf.cast(tf.math.ceil(tf.cast(tf.size(rows), tf.float64) / most), tf.int64)
        return tf.data.Dataset.range(pieces).map(lambda i: rows[i::pieces])

    def take(rows: tf.Tensor) -> Inputs:
        rows = tf.ensure_shape(rows, [None])
        batch = {name: tf.gather(values, rows) for name, values in pool.items()}
        for side, length in (lengths | subwords).items():
            longest = tf.maximum(tf.reduce_max(tf.gather(length, rows)), 1)
            batch |= {name: x[:, :longest] for name, x in batch.items() if name.startswith(side)}
        return batch

    return tf.data.Dataset.range(tf.cast(batch_of[-1], tf.int64) + 1).flat_map(fitting).map(take)
