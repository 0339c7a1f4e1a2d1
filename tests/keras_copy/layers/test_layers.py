import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

import keras_copy as kc
from keras_copy.layers.base import Source
from keras_copy.layers.cells import GRU, LSTM
from keras_copy.layers.dropout import Dropout
from keras_copy.layers.embedders import History, TextEmbedder
from keras_copy.layers.side_tasks import LanguageModelLoss, Selection
from keras_copy.text.vocabulary.ids import END, SPECIAL_WORDS, UNK


@pytest.mark.parametrize("cell", [GRU, LSTM])
def test_cells_agree_with_those_of_keras(cell):
    ours, rng = cell(3), np.random.default_rng(0)
    inputs, state = (rng.normal(size=(2, n)).astype("float32") for n in (4, ours.state_size))
    found = ours(state, ours.project(inputs))
    theirs = (keras.layers.GRUCell if cell is GRU else keras.layers.LSTMCell)(3)
    theirs.build(inputs.shape)
    theirs.kernel.assign(ours.project.kernel)
    theirs.recurrent_kernel.assign(ours.recur.kernel)
    _, expected = theirs(inputs, np.split(state, ours.state_size // 3, -1)[::-1])
    assert_allclose(found, np.concatenate(expected[::-1], -1), atol=1e-5)


def test_dropout_drops_its_share_anew_each_time_and_keeps_the_mean():
    layer, ones = Dropout(0.25), tf.ones((101, 99))
    first, second = (layer(ones, training=True).numpy() for _ in range(2))
    assert (np.mean(first == 0), first.mean()) == pytest.approx((0.25, 1), abs=0.02)
    assert np.mean((first == 0) & (second == 0)) == pytest.approx(0.25**2, abs=0.01)
    assert_array_equal(layer(ones), ones)


def test_the_side_tasks_by_hand():
    source = kc.Source(
        tf.ones((1, 4, 2)), tf.constant([[5, 6, 7, 0]]), tf.constant([[1, 1, 1, 0]]) > 0
    )
    selection, targets = Selection(), tf.constant([[7, 5, 6, END]])
    selection(source, targets)
    selection.set_weights([np.zeros((2, 3)), np.log([3, 3, 3])])  # every guess is 3 in 4
    # All three words are taken, and 5 6 as a pair: five labels are true, and four false.
    assert_allclose(selection(source, targets), [-(5 * np.log(0.75) + 4 * np.log(0.25)) / 3], 1e-5)
    language, states = (
        LanguageModelLoss(),
        50 * np.eye(8, dtype="float32")[[[6, 7, 0, 0], [0, 5, 6, 0]]],
    )
    states = np.concatenate(states, -1)[None]  # each half knows its neighbour
    language(states, source.words)
    language.set_weights([np.eye(8, 128), np.zeros(128)] * 2)
    assert_allclose(language(states, source.words), [0], atol=1e-5)
    assert language(np.roll(states, 8, -1), source.words) > 100


def test_hiding_takes_all_of_a_words_places_and_keeps_its_identity():
    embedder = kc.TextEmbedder(7, hide=0.25, hide_weights=[1] * 6 + [0.4])
    words = tf.constant([[5, 6, 5, 0]] * 2000)
    hidden = embedder.augment({"source_words": words, "source_ids": words})
    ids = hidden["source_ids"].numpy()
    assert_array_equal(hidden["source_words"], words)
    assert_array_equal(ids[:, 0], ids[:, 2])
    assert np.mean(ids == UNK, 0) == pytest.approx([0.25, 0.1, 0.25, 0], abs=0.04)


def test_swapping_embeds_a_copy_only_word_as_any_such_word_on_both_sides():
    # Id 4 is generated, 5 to 8 are copy-only, and 9 is an unknown word of the source.
    vocabulary = kc.Vocabulary((*SPECIAL_WORDS, *"abcde"), needed=5, generable=9)
    settings = kc.ModelSettings(swap=0.4, hide=0, dropout=0, match_features=False)
    embedder = kc.TextModel(vocabulary, kc.TextSettings(), settings).embedder
    keras.utils.set_random_seed(0)
    words = tf.constant([[6, 4, 6, 9, 0]] * 8000)
    swapped = embedder.augment(
        {"source_words": words, "source_ids": tf.where(words > 8, UNK, words)}
    )
    ids = swapped["source_ids"].numpy()
    assert_array_equal(swapped["source_words"], words)
    assert_array_equal(ids[:, 0], ids[:, 2])
    assert (ids[:, [1, 3, 4]] == [4, UNK, 0]).all()
    shares = np.bincount(ids[:, 0], minlength=9) / 8000
    assert shares == pytest.approx([0] * 5 + [0.1, 0.7, 0.1, 0.1], abs=0.025)

    after_writing_it = History(words[:, :1, None], None, None)
    source = kc.Source(None, words, words > 0)
    vectors, _ = embedder.feed(after_writing_it, swapped, source, training=True)
    assert_array_equal(vectors[:, 0], embedder.words.embeddings.numpy()[ids[:, 0]])


@pytest.mark.parametrize(("in_turn", "expected"), [(False, [1, 0, 1]), (True, [1, 0, 0])])
def test_in_turn_a_words_second_place_is_yet_to_be_written(in_turn, expected):
    embedder, words = TextEmbedder(9, 4, in_turn=in_turn), np.array([[7, 8, 7]], "int32")
    history = History(np.array([[[7, 2, 0]]], "int32"), np.array([[[1, 0, 1]]], "float32"), 1)
    _, features = embedder.feed(history, {}, Source(None, words, words > 0))
    assert features[0, 0, :, 5].numpy().tolist() == expected
