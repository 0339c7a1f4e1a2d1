"""The test that every head must pass with every encoder and decoder. Run it on your own."""

import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

from keras_copy.data.features import SOURCE_FEATURES, TARGET_FEATURES
from keras_copy.heads.base import Scores
from keras_copy.ops.tensors import Inputs, Tensor, is_possible
from keras_copy.search.beam import BeamSearch
from keras_copy.search.constraints import BanWords
from keras_copy.settings import ModelSettings
from keras_copy.tasks.text_base import build_model
from keras_copy.tasks.text_model import TextModel
from keras_copy.text.vocabulary.ids import END, PAD, SPECIAL_WORDS, START, UNK
from keras_copy.text.vocabulary.vocabulary import Vocabulary

# a and b can be generated, c is known but copy-only, and ids from 7 are unknown source words.
_VOCABULARY = Vocabulary((*SPECIAL_WORDS, "a", "b", "c"), needed=6, generable=6)
_SOURCES = np.array([[5, 7, 7, 6, 8], [7, 4, 0, 0, 0]])
_TARGETS = np.array([[7, 5, 8, END], [7, END, 0, 0]])
_SIZES = ("embedding_size", "encoder_size", "decoder_size", "attention_size", "head_size")
_TOLERANCE = 1e-4


def check_contract(mechanism: str, **settings: Any) -> None:
    """Build a tiny model, and raise AssertionError naming the first promise that it breaks.

    Args:
        mechanism: A built-in name, or "module:Class".
        **settings: Other `ModelSettings`, such as `decoder="transformer"`.
    """
    sizes = dict.fromkeys(_SIZES, 8)
    model = build_model(_VOCABULARY, None, ModelSettings(mechanism=mechanism, **sizes | settings))
    rng = np.random.default_rng(0)  # away from zero, so that every weight has an effect
    model.set_weights([w + rng.normal(0, 0.3, w.shape) for w in model.get_weights()])
    scores = _scores(model, _SOURCES, _TARGETS)
    for check in (_normalised, _independent, _stepwise, _greedy, _reloads, _finite):
        check(model, scores)


def _normalised(model: TextModel, scores: Scores) -> None:
    generate, copy = map(np.exp, scores)
    _same(generate.sum(-1) + copy.sum(-1), 1, "probabilities must sum to 1")
    _same(copy[1, :, 2:], 0, "padding must get no probability")


def _independent(model: TextModel, scores: Scores) -> None:
    alone = _scores(model, _SOURCES[1:, :2], _TARGETS[1:, :2])
    promise = "padding and the rest of the batch must change nothing"
    _same(np.exp(alone.generate), np.exp(scores.generate[1:, :2]), promise)
    _same(np.exp(alone.copy), np.exp(scores.copy[1:, :2, :2]), promise)
    renamed = _scores(model, *(np.where(x >= 7, 20 - x, x) for x in (_SOURCES, _TARGETS)))
    for found, expected in zip(renamed, scores, strict=True):
        _same(np.exp(found), np.exp(expected), "an unknown word's id must change nothing")


def _stepwise(model: TextModel, scores: Scores) -> None:
    memory = model.encode(_batch(_SOURCES, _TARGETS))
    forced = model.head.candidates(scores, memory.source)
    probs, words = np.exp(forced.log_prob), np.asarray(forced.word)
    for row, possible in zip(words, np.asarray(is_possible(forced.log_prob[:, 0])), strict=True):
        if len(set(row[possible])) < possible.sum():
            raise AssertionError("no two candidates may write the same word")
    if model.head.sums_positions:
        _same(probs.sum(-1), 1, "candidates must sum to 1")
    if model.head.sums_positions and model.head.copies:
        offered = (probs * (words[:, None] == _TARGETS[..., None])).sum(-1)
        scored = np.exp(model.head.log_prob(scores, memory.source, tf.cast(_TARGETS, tf.int32)))
        _same(offered, scored, "a candidate must have its word's log_prob")
    step, state = model.stepper(memory, 2, _TARGETS.shape[1])
    for index, last in enumerate(np.insert(_TARGETS, 0, START, axis=1).T[:-1]):
        feed = tf.constant(np.stack([last, np.full_like(last, 4)], 1), tf.int32)
        candidates, state = step(feed, state, tf.constant(index))
        promise = "step by step must give the scores of teacher forcing"
        _same(np.exp(candidates.log_prob[:, 0]), probs[:, index], promise)


def _greedy(model: TextModel, scores: Scores) -> None:
    memory = model.encode(_batch(_SOURCES, _TARGETS))
    search = BeamSearch(1, 3, 1.0, [BanWords([PAD])])
    found = search(*model.stepper(memory, 1, 4), tf.constant([True, True]))
    forced = model.head.candidates(model.decode(memory, found.words[:, 0])[1], memory.source)
    words = np.asarray(forced.word)
    best = np.where(words[:, None] == PAD, -np.inf, forced.log_prob).argmax(-1)
    greedy = np.take_along_axis(words, best, 1)
    chosen = np.arange(4) < np.minimum(np.asarray(found.lengths) + 1, 3)  # the last END is forced
    assert_array_equal(greedy[chosen], found.words.numpy()[:, 0][chosen], "beam 1 must be greedy")


def _reloads(model: TextModel, scores: Scores) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.keras")
        loaded = keras.saving.load_model(Path(folder) / "model.keras", compile=False)
    for found, expected in zip(_scores(loaded, _SOURCES, _TARGETS), scores, strict=True):
        _same(np.exp(found), np.exp(expected), "saving and loading must change nothing")


def _finite(model: TextModel, scores: Scores) -> None:
    """With an empty source, targets out of reach, and logits in the tens of thousands."""
    for weight in model.head.weights:
        weight.assign(weight * (1e4 if weight.ndim == 1 else 30))
    batch = _batch(np.array([[5, 7], [0, 0]]), np.array([[UNK, 4, 7, END], [6, END, 0, 0]]))
    with tf.GradientTape() as tape:
        losses = model.named_losses(batch, training=True)
        loss = tf.reduce_sum(sum(losses.main.values()) * losses.weight)
    gradients = tape.gradient(loss, [weight.value for weight in model.trainable_weights])
    norm = tf.linalg.global_norm([gradient for gradient in gradients if gradient is not None])
    if not np.isfinite(loss + norm):
        raise AssertionError("the loss and its gradients must stay finite")


def _batch(sources: np.ndarray, targets: np.ndarray) -> Inputs:
    batch = dict.fromkeys(SOURCE_FEATURES, np.sign(sources))
    batch |= dict.fromkeys(TARGET_FEATURES, np.sign(targets))
    ids = np.where(sources < len(_VOCABULARY), sources, UNK)
    batch |= {"source_words": sources, "source_ids": ids, "target_words": targets}
    return {name: tf.constant(values, tf.int32) for name, values in batch.items()}


def _scores(model: Any, sources: np.ndarray, targets: np.ndarray) -> Scores:
    batch = _batch(sources, targets)
    return model.decode(model.encode(batch), batch["target_words"])[1]


def _same(found: Tensor, expected: Tensor, promise: str) -> None:
    assert_allclose(found, expected, atol=_TOLERANCE, equal_nan=False, err_msg=promise)
