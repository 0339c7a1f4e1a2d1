"""The sum over cuts and the merging search, each against a list of all cuts."""

import itertools
import re

import numpy as np
import pytest
import tensorflow as tf

from keras_copy import (
    BeamSearch,
    Constraint,
    DecodeSettings,
    ModelSettings,
    Vocabulary,
    build_model,
)
from keras_copy.data.features import SOURCE_FEATURES
from keras_copy.search.constraints import BanWords, BlockNgrams
from keras_copy.text.restoring.restoration import to_text
from keras_copy.text.tokens.tokenizer import decode_text
from keras_copy.text.vocabulary.ids import END, PAD, SPECIAL_WORDS, START, UNK

A, X, Y = 4, 5, 6  # A can be generated; X and Y are unknown source words.
SOURCES = [[X, A, X, A], [A, Y, 0, 0]]
LONGEST = 3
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


def texts_of(source, longest=LONGEST):
    words = sorted({A, *source} - {0})
    return [t for n in range(longest + 1) for t in itertools.product(words, repeat=n)]


def search(model, beams, rules=(), penalty=0.0, longest=LONGEST, spans=True, sources=SOURCES):
    memory = encode(model, sources)
    source = memory.source.words if spans else None
    beam = BeamSearch(beams, longest, penalty, [BANS, *rules], source=source)
    step, state = model.stepper(memory, beams, longest + 1, spans=spans)
    found = beam(step, state, tf.constant([True] * len(sources)), beams)
    return [
        {tuple(w[:n]): (s, f[:n]) for w, f, n, s in zip(*row, strict=True) if s > -1e8}
        for row in zip(*(x.numpy() for x in found), strict=True)
    ]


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


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_a_wide_beam_gives_each_text_the_sum_over_its_cuts(model, penalty):
    # With room for one word more, no span that makes these texts is stopped by the limit.
    found = search(model, 128, penalty=penalty, longest=LONGEST + 1)
    for source, outputs in zip(SOURCES, found, strict=True):
        assert set(outputs) == set(texts_of(source, LONGEST + 1))
        for text, probability in all_cuts(model, source, texts_of(source)).items():
            score, feeds = outputs[text]
            assert score == pytest.approx(
                np.log(probability) / (len(text) + 1) ** penalty, abs=1e-4
            )
            assert [source[-1 - feed] if feed < 0 else feed for feed in feeds] == list(text)
    assert list(found[0][A, X, A][1]) == [-2, -3, -4]  # one span, from one place


def test_a_span_stops_before_a_word_that_a_constraint_refuses(model):
    found = search(model, 128, [BlockNgrams(2, 10), BanWords([Y])], longest=4)
    pairs = {text: list(itertools.pairwise(text)) for text in texts_of([X, A], 4)}
    assert set(found[0]) == {text for text, runs in pairs.items() if len(set(runs)) == len(runs)}
    assert set(found[1]) == {(), (A,), (A, A)}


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
    found = search(model, 8, [Quotes()], 1.0, longest=8, spans=False, sources=[source])[0]
    chosen = [text for n in range(3) for text in itertools.product([X, Y], repeat=n)]
    expected = {}
    memory = encode(model, [source])
    for words in chosen:
        text = (*(word for own in words for word in (A, A, own)), A, A)
        targets = tf.constant([[*text, END]])
        log_probs = model.head.log_prob(model.decode(memory, targets)[1], memory.source, targets)
        expected[text] = log_probs.numpy()[0, 2::3].mean()
    assert {text: score for text, (score, _) in found.items()} == pytest.approx(expected, abs=1e-4)


@pytest.fixture(scope="module")
def copier():
    """It starts a span, goes on with it to the source's end, and would then rather end."""
    words = Vocabulary((*SPECIAL_WORDS, "a"), 5, 5)
    sizes = {f"{name}_size": 8 for name in ["embedding", "encoder", "decoder", "attention", "head"]}
    model = build_model(words, None, ModelSettings(mechanism="span", spelling=False, **sizes))
    model.set_weights([np.zeros_like(w) for w in model.get_weights()])
    head, first_position, written = model.head, 7, 5  # match features
    head.word_layer.bias.assign([0, 0, 0, 9, 0])
    head.scorer.feature_weights.bias.assign(9 * np.eye(11)[first_position])
    head.start_scorer.feature_weights.bias.assign(
        9 * np.eye(11)[first_position] - 20 * np.eye(11)[written]
    )
    head.border_layer.bias.assign(np.ones(16))
    head.stop_scorer.key.kernel.assign(np.ones((16, 8)))
    head.stop_scorer.query.bias.assign(np.full(8, -0.2))
    return model


def written(model, sources, **decode):
    graph = model.graph(DecodeSettings(**decode))
    decoded = graph.write(decode_text(tf.constant(sources), graph.tokenizer))
    return [text.decode() for text in to_text(decoded.restored).numpy()], decoded


def test_a_span_comes_from_one_place_with_its_own_case_and_spacing(copier):
    source = "Ping 1.1.1.1 and pING 1. 1"
    (text, empty), decoded = written(copier, [source, ""])
    assert (text, empty) == (source, "")
    count = int(decoded.restored.count[0])
    begins = [match.start() for match in re.finditer(r"\w+|\.", source)]
    assert decoded.begin[0, :count].numpy().tolist() == begins
    assert decoded.pointing[0, :count].numpy() == pytest.approx(np.eye(count), abs=1e-6)


@pytest.mark.parametrize(
    ("decode", "expected"),
    [
        ({"max_length": 4, "ground": "numbers"}, "pay up"),  # never 3. without its 14
        ({"banned": ["14 now"]}, "pay up 3.14"),
        ({"max_characters": 12}, "pay up 3.14"),
    ],
)
def test_a_span_keeps_the_rules(copier, decode, expected):
    assert written(copier, ["pay up 3.14 now"], **decode)[0] == [expected]


def test_a_span_head_samples_word_by_word(copier):
    sources = [f"ping {n} now" for n in range(8)]
    sampled, _ = written(copier, sources, top_k=3, beam=1, max_length=3)
    assert sampled == written(copier, sources, top_k=3, beam=1, max_length=3, spans=False)[0]
    assert all(text.startswith("ping") for text in sampled)


def test_a_word_below_its_least_probability_hands_its_share_to_no_other(model):
    def offered(least):
        step, state = model.stepper(encode(model, SOURCES), 1, 2, least=least, spans=True)
        return step(tf.fill([2, 1], START), state, 0)[0]

    free, held = offered(None), offered(np.where(np.arange(5) == A, 0, -1e9).astype("float32"))
    assert held.starts.numpy() == pytest.approx(free.starts.numpy())
    written = free.words.word.numpy()[0].tolist().index(A, A + 1)  # at its place in the source
    assert held.words.log_prob[0, 0, written] < free.words.log_prob[0, 0, written]
