import numpy as np
import pytest
import tensorflow as tf

from keras_copy.data.batches import batches


def test_batches_hold_every_example_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(1, 60, (3000, 2))
    rows = tf.data.Dataset.from_tensor_slices((np.arange(1, 3001), lengths))
    rows = rows.map(
        lambda i, n: {"source_words": tf.fill(n[:1], i), "target_words": tf.fill(n[1:], i)}
    )
    found = list(batches(rows, 32, 2000, seed=0).as_numpy_iterator())
    assert sorted(i for b in found for i in b["source_words"][:, 0]) == list(range(1, 3001))
    assert max(len(b["source_words"]) for b in found) <= 33
    assert lengths.sum() / sum(x.size for b in found for x in b.values()) > 0.8


@pytest.mark.parametrize(("side", "longest"), [(0, 100), (1, 400), (0, 1500)])
def test_a_few_long_rows_do_not_blow_up_their_batches(side, longest):
    lengths = np.random.default_rng(0).integers(3, 12, (1500, 2))
    lengths[::300, side] = longest
    rows = tf.data.Dataset.from_tensor_slices((np.arange(1, 1501), lengths)).map(
        lambda i, n: {"source_words": tf.fill(n[:1], i), "target_words": tf.fill(n[1:], i)}
    )
    cut = batches(rows, 32, 600, seed=0)
    assert [spec.shape.rank for spec in cut.element_spec.values()] == [2, 2]
    found = list(cut.as_numpy_iterator())
    assert sorted(i for b in found for i in b["source_words"][:, 0]) == list(range(1, 1501))
    shared = [b for b in found if len(b["source_words"]) > 1]
    assert max(sum(x.size for x in b.values()) for b in shared) <= 2 * 600
    assert sum(len(b["source_words"]) >= 30 for b in found) >= 1500 // 32 - 5


@pytest.mark.parametrize("tokens", [2**30, 10**12, 2**63 - 1])
def test_a_huge_limit_of_tokens_leaves_batches_whole(examples, tokens):
    assert [len(b["source_words"]) for b in batches(examples, 20, tokens)] == [20, 20]
