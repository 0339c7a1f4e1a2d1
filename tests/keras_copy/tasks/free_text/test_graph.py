import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

import keras_copy as kc
from keras_copy.heads import base
from keras_copy.ops.indexing import top_k
from keras_copy.tasks.decoded import TFLITE
from keras_copy.text.restoring.restoration import to_text
from keras_copy.text.vocabulary.ids import END, SPECIAL_WORDS, UNK

WORDS = [f"{a}{b}" for a in "abcdefghijklmnopqrst" for b in "aeiou"]
SIZES = ("embedding_size", "encoder_size", "decoder_size", "attention_size", "head_size")
SOURCES = ["ba ce McKay ba 12", "", "do", "Zed 7 Zed", "ta te ti to tu 3.5 ka", "aa ae", "x y"]


@pytest.mark.parametrize(("size", "k"), [(7, 3), (100, 5), (997, 6), (4096, 1)])
def test_top_k_in_two_stages(size, k):
    values = np.random.default_rng(size).normal(size=(3, 4, size)).astype("float32")
    values[0, 0, -k:] += 10  # all beside the padding
    best, indices = top_k(tf.constant(values), k)
    assert_array_equal(indices, np.argsort(-values)[..., :k])
    assert_array_equal(best, -np.sort(-values)[..., :k])


@pytest.mark.parametrize(
    ("mechanism", "decode", "prunes"),
    [
        ("pointer-generator", {"min_length": 1}, True),
        ("pointer-softmax", {}, True),
        ("copynet", {"coverage_penalty": 0.2}, True),
        ("none", {}, True),
        ("pointer-generator", {"ground": "numbers"}, False),
        ("pointer-generator", {"top_k": 5}, False),
    ],
)
def test_pruning_and_narrowing_change_nothing(mechanism, decode, prunes, write, monkeypatch):
    words = (*SPECIAL_WORDS, *WORDS)
    vocabulary = kc.Vocabulary(words, needed=len(words), generable=len(words))
    settings = kc.ModelSettings(mechanism=mechanism, **dict.fromkeys(SIZES, 8))
    model, rng = kc.build_model(vocabulary, None, settings), np.random.default_rng(0)
    for weight in model.head.trainable_weights:  # Sharp choices, so that rows end apart.
        weight.assign(rng.normal(0, 0.7, weight.shape))
    bias = model.head.word_layer.bias
    bias.assign(bias + 3 * np.eye(len(words), dtype="float32")[END])
    graph, pruned = model.graph(kc.DecodeSettings(beam=3, max_length=8, **decode)), []
    monkeypatch.setattr(base, "top_k", lambda *a: pruned.append(1) or top_k(*a))
    fast = write(graph, SOURCES, 2)
    assert bool(pruned) == prunes
    monkeypatch.setattr(kc.BeamSearch, "candidates_needed", None)
    plain = write(graph, SOURCES, 2, TFLITE._replace(source_room=0, output_room=0))
    assert len(set(fast.restored.count.numpy())) > 2
    for found, expected in zip(*map(tf.nest.flatten, (fast, plain)), strict=True):
        if found is not None:
            assert_allclose(found, expected, atol=1e-4)


def test_without_the_unknown_word_the_next_likeliest_is_written(tiny, write, eager):
    model = tiny(bare=True, mechanism="none")
    likelihoods = {UNK: 0.6, model.vocabulary.words.index("b"): 0.3, END: 0.05}
    probabilities = [likelihoods.get(word, 0.0125) for word in range(7)]
    model.head.word_layer.set_weights([0 * model.head.word_layer.kernel, np.log(probabilities)])
    for changes, expected, each in [({}, "bb", 0.3), ({"ban_unknown": False}, "<unk><unk>", 0.6)]:
        decode = kc.DecodeSettings(min_length=2, max_length=2, length_penalty=0, **changes)
        decoded = write(model.graph(decode), ["a"])
        assert to_text(decoded.restored)[0].numpy().decode().replace(" ", "") == expected
        assert_allclose(np.exp(decoded.score), [each * each * 0.05], rtol=1e-4)


def test_nothing_is_traced_again_for_a_new_shape(tiny, monkeypatch):
    writer, traces = kc.Writer(tiny(bare=True)), []
    write = writer.graph.write
    monkeypatch.setattr(writer.graph, "write", lambda *a, **k: traces.append(1) or write(*a, **k))
    assert [len(writer.predict(["a " * size] * size)) for size in (1, 2, 5)] == [1, 2, 5]
    assert len(traces) == 1
