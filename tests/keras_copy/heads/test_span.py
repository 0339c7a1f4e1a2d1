"""The sum over cuts against a list of all cuts, and the search with a model's own steps."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from keras_copy import BeamSearch, Constraint, ModelSettings, Vocabulary, build_model
from keras_copy.data.features import SOURCE_FEATURES
from keras_copy.search.constraints import BanWords
from keras_copy.text.vocabulary.ids import END, PAD, SPECIAL_WORDS, START, UNK

A, X, Y = 4, 5, 6  # A can be generated; X and Y are unknown source words.
SOURCES = [[X, A, X, A], [A, Y, 0, 0]]
BANS = BanWords([PAD, UNK, START])


def random_model(**settings):
    sizes = dict.fromkeys(["embedding", "encoder", "decoder", "attention", "head"], 8)
    settings = {f"{name}_size": size for name, size in sizes.items()} | settings
    model = build_model(Vocabulary((*SPECIAL_WORDS, "a"), 5, 5), None, ModelSettings(**settings))
    rng = np.random.default_rng(0)
    model.set_weights([w + rng.normal(0, 0.2, w.shape) for w in model.get_weights()])
    return model


@pytest.fixture(scope="module")
def model():
    return random_model(mechanism="span")


def encode(model, sources):
    words = np.array(sources, "int32")
    batch = dict.fromkeys(SOURCE_FEATURES, np.sign(words))
    batch |= {"source_words": words, "source_ids": np.where(words > A, UNK, words)}
    return model.encode({name: tf.constant(x) for name, x in batch.items()})


def steps_of(model, source, texts):
    """The head's `Steps` at each word of each text, with the source and the targets."""
    memory = encode(model, [source] * len(texts))
    width = max(map(len, texts)) + 1
    targets = tf.constant([[*text, END, *[0] * (width - len(text) - 1)] for text in texts])
    readout, scores = model.decode(memory, targets)
    return model.head.steps(scores, readout, memory.source), memory.source, targets


def all_cuts(model, source, texts):
    """Each text's probability: the sum over every list of steps that writes it."""
    (first, goes_on, stops), _, _ = steps_of(model, source, texts)
    generate, copy, goes_on, stops = (np.exp(x.numpy()) for x in (*first, goes_on, stops))

    def rest(row, text, t):
        if t == len(text):
            return generate[row, t, END]
        total = generate[row, t, A] * rest(row, text, t + 1) if text[t] == A else 0
        for i, j in itertools.combinations_with_replacement(range(len(source)), 2):
            if tuple(source[i : j + 1]) == text[t : t + j + 1 - i]:
                span = copy[row, t, i] * goes_on[row, t, i:j].prod() * stops[row, t, j]
                total += span * rest(row, text, t + j + 1 - i)
        return total

    return {text: rest(row, text, 0) for row, text in enumerate(texts)}


def texts_of(source, longest):
    words = sorted({A, *source} - {0})
    return [t for n in range(longest + 1) for t in itertools.product(words, repeat=n)]


def search(model, source, beams, longest, rules=()):
    """Each text that it finds, with its score."""
    beam = BeamSearch(beams, longest, 1.0, [BANS, *rules])
    step, state = model.stepper(encode(model, [source]), beams, longest + 1)
    found = beam(step, state, tf.constant([True]), beams)
    rows = zip(*(x.numpy()[0] for x in (found.words, found.lengths, found.scores)), strict=True)
    return {tuple(words[:length]): score for words, length, score in rows if score > -1e8}


def word_log_probs(model, source, text):
    memory, targets = encode(model, [source]), tf.constant([[*text, END]])
    return model.head.log_prob(model.decode(memory, targets)[1], memory.source, targets).numpy()[0]


@pytest.mark.parametrize("source", SOURCES)
def test_the_steps_of_a_state_sum_to_one(model, source):
    (first, goes_on, stops), _, _ = steps_of(model, source, [(X, A)])
    generate, copy, goes_on, stops = (np.exp(x.numpy()[0]) for x in (*first, goes_on, stops))
    pairs = itertools.combinations_with_replacement(range(np.count_nonzero(source)), 2)
    spans = sum(copy[:, i] * goes_on[:, i:j].prod(1) * stops[:, j] for i, j in pairs)
    assert generate.sum(1) + spans == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("source", SOURCES)
def test_the_likelihood_is_the_sum_over_all_cuts(model, source, dense):
    texts = texts_of(source, 5)[::3]
    steps, encoded, targets = steps_of(model, source, texts)
    by_step = model.head.step_log_probs(steps, encoded, targets, dense)
    found = model.head.text_log_prob(by_step, targets)
    expected = np.log(list(all_cuts(model, source, texts).values()))
    assert found.numpy() == pytest.approx(expected, abs=1e-4)


def test_it_writes_word_by_word(model):
    source = SOURCES[0]
    expected = {text: word_log_probs(model, source, text).mean() for text in texts_of(source, 2)}
    assert search(model, source, 8, 2) == pytest.approx(expected, abs=1e-4)


class Quotes(Constraint):
    """Forces A A before each word that the model chooses."""

    def start(self, rows, beams):
        return tf.zeros([rows, beams], tf.int32)

    def advance(self, state, word):
        return (state + 1) % 3

    def forced(self, state):
        return tf.where(state < 2, A, 0)

    def allowed(self, candidates, prefix, state):
        return (candidates.word[:, None] > A) | tf.equal(candidates.word, END)[:, None]


@pytest.mark.parametrize("decoder", ["gru", "transformer"])
def test_forced_words_are_read_but_cost_no_probability_and_no_length(decoder):
    model = random_model(decoder=decoder)
    source = [X, A, Y]
    chosen = [text for n in range(3) for text in itertools.product([X, Y], repeat=n)]
    texts = [(*(word for own in words for word in (A, A, own)), A, A) for words in chosen]
    expected = {text: word_log_probs(model, source, text)[2::3].mean() for text in texts}
    assert search(model, source, 8, 8, [Quotes()]) == pytest.approx(expected, abs=1e-4)
