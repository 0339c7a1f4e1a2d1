"""The search against exhaustive enumeration, on chains whose next word depends on the last two."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import log_softmax

from keras_copy import BeamSearch, Candidates
from keras_copy.search.constraints import BanPhrases, BanWords, BlockNgrams, CostLimit, MinLength
from keras_copy.search.sampling import Sampler
from keras_copy.text.vocabulary.ids import END, START

WORDS = (END, 4, 5, 9)  # 9 stands for a copied unknown word
LIMIT, LONGEST = 10, 4


def chains(seed, rows=3):
    logits = np.random.default_rng(seed).normal(0, 1.5, (rows, LIMIT, LIMIT, len(WORDS)))
    return log_softmax(logits, -1).astype("float32")


def run(search, table, n_best=1, active=None):
    words = tf.constant([WORDS] * len(table))

    def step(feed, state, index):
        log_probs = tf.gather_nd(table, tf.stack([state["before"], feed], -1), batch_dims=1)
        state = {"before": feed, "steps": state["steps"] + 1}
        return Candidates(log_probs, words), state

    zeros = tf.zeros([len(table), search.beams], tf.int32)
    active = tf.constant(active or [True] * len(table))
    found = search(step, {"before": zeros, "steps": tf.cast(zeros, tf.float32)}, active, n_best)
    return [
        [(tuple(w[:n]), s) for w, n, s in zip(*row, strict=True) if s > -1e8]
        for row in zip(
            found.words.numpy(), found.lengths.numpy(), found.scores.numpy(), strict=True
        )
    ]


def exhaustive(table, penalty, allowed=lambda words: True, per_step=0.0):
    scored = []
    for length in range(LONGEST + 1):
        for words in filter(allowed, itertools.product(WORDS[1:], repeat=length)):
            path = (0, START, *words, END)
            steps = zip(path, path[1:], path[2:], strict=False)
            total = sum(table[a, b, WORDS.index(c)] for a, b, c in steps)
            scored.append((words, total / (length + 1) ** penalty - per_step * (length + 1)))
    return sorted(scored, key=lambda item: -item[1])


def assert_same(found, expected):
    assert [words for words, _ in found] == [words for words, _ in expected]
    assert [s for _, s in found] == pytest.approx([s for _, s in expected], abs=1e-4)


def runs(words, size):
    return [words[i : i + size] for i in range(len(words) - size + 1)]


RULES = {
    "none": ((), lambda w: True),
    "words": ([BanWords([5, 9])], lambda w: not {5, 9} & set(w)),
    "length": ([MinLength(3)], lambda w: len(w) >= 3),
    "unigrams": ([BlockNgrams(1, LIMIT)], lambda w: len(set(w)) == len(w)),
    "bigrams": ([BlockNgrams(2, LIMIT)], lambda w: len(set(runs(w, 2))) == len(runs(w, 2))),
    "trigrams": (
        [BlockNgrams(3, LIMIT), MinLength(4)],
        lambda w: len(w) == 4 and len(set(runs(w, 3))) == 2,
    ),
    "phrases": (
        [BanPhrases(tf.constant([[[0, 9, 4], [4, 4, 9], [0, 0, 5]]] * 3), LIMIT)],
        lambda w: (9, 4) not in runs(w, 2) and (4, 4, 9) not in runs(w, 3) and 5 not in w,
    ),
    "budget": (
        [CostLimit(tf.constant([[0, 0, 0, 0, 4, 5, 0, 0, 0, 9]] * 3), 14)],
        lambda w: sum(w) <= 14,
    ),
}


@pytest.mark.parametrize("penalty", [0.0, 1.0])
@pytest.mark.parametrize("rule", RULES)
def test_a_wide_beam_is_exhaustive(rule, penalty):
    constraints, allowed = RULES[rule]
    table = chains(len(rule))
    found = run(BeamSearch(121, LONGEST, penalty, constraints), table, n_best=5)
    for row, chain in zip(found, table, strict=True):
        assert_same(row[:5], exhaustive(chain, penalty, allowed)[:5])


@pytest.mark.parametrize("seed", range(3))
def test_one_beam_takes_the_likeliest_allowed_word_each_time(seed):
    def greedy(table):
        path, total = [0, START], 0.0
        while path[-1] != END:
            written = len(path) - 2
            allowed = [END] if written == LONGEST else [END] * (written >= 2) + [4, 9]
            chances = dict(zip(WORDS, table[path[-2], path[-1]], strict=True))
            path.append(max(allowed, key=chances.get))
            total += chances[path[-1]]
        return [(tuple(path[2:-1]), total / (len(path) - 2))]

    tables, search = chains(seed, 8), BeamSearch(1, LONGEST, 1.0, [BanWords([5]), MinLength(2)])
    *found, inactive = run(search, tables, active=[True] * 7 + [False])
    assert inactive == []
    for own, table in zip(found, tables, strict=False):
        assert_same(own, greedy(table))


def test_one_beam_ends_at_a_dead_end():
    [table] = tables = chains(0, 1)
    [found] = run(BeamSearch(1, LONGEST, 0.0, [BanWords(WORDS[1:]), MinLength(2)]), tables)
    assert_same(found, [((), table[0, START, 0])])


def test_a_final_penalty_sees_each_beams_own_state():
    table = chains(1)
    found = run(BeamSearch(121, LONGEST, 1.0, (), lambda state: -0.2 * state["steps"]), table, 3)
    for row, chain in zip(found, table, strict=True):
        assert_same(row[:3], exhaustive(chain, 1.0, per_step=0.2)[:3])


@pytest.mark.parametrize("seed", range(3))
def test_a_row_is_the_same_alone_and_for_any_n_best(seed):
    table, search = chains(seed), BeamSearch(3, 8, 1.0)
    together, wanting_all = run(search, table), run(search, table, n_best=3)
    for row in range(3):
        assert_same(together[row], run(search, table[row : row + 1])[0])
        assert_same(together[row][:1], wanting_all[row][:1])


def test_it_stops_once_no_live_beam_can_win():
    table = np.log(np.full((1, LIMIT, LIMIT, 4), [0.97, 0.01, 0.01, 0.01], "float32"))
    assert_same(run(BeamSearch(4, 1000), table)[0], [((), np.log(0.97))])


@pytest.mark.parametrize(("chance", "words"), [(0.3, (4,) * 20), (0.1, ())])
def test_a_beam_goes_on_only_if_four_certain_words_would_let_it_win(chance, words):
    # Ending at once scores log(0.7) = -0.36. The rival would have log(chance) / 5 after four more
    # steps, which is -0.24 or -0.46, though both would win at the longest length.
    table = np.log(np.full((1, LIMIT, LIMIT, 4), [0.9, 1.0, 1e-9, 1e-9], "float32"))
    table[0, 0, START] = np.log([0.7, chance, 1e-9, 1e-9])
    assert run(BeamSearch(2, 20, 1.0), table)[0][0][0] == words


def test_a_hypothesis_that_ends_takes_its_place_with_it():
    # Ending is second best at once, and after that a beam of two has one place, so it is greedy.
    table = np.log(np.full((1, LIMIT, LIMIT, 4), [0.3, 0.6, 0.05, 0.05], "float32"))
    found = run(BeamSearch(2, 3, 1.0), table, n_best=2)[0]
    assert_same(found, [((4, 4, 4), np.log(0.6**3 * 0.3) / 4), ((), np.log(0.3))])


def test_no_end_at_all_and_an_inactive_row_both_give_a_result():
    table = np.log(np.full((2, LIMIT, LIMIT, 4), [1e-30, 0.8, 0.1, 0.1], "float32"))
    endless, inactive = run(BeamSearch(2, 5), table, active=[True, False])
    assert (endless[0][0], inactive) == ((4,) * 5, [])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.1, 0.5, 0.25, 0.15]),
        ({"top_k": 2}, [0, 2 / 3, 1 / 3, 0]),
        ({"top_p": 0.8}, [0, 5 / 9, 2.5 / 9, 1.5 / 9]),
    ],
)
def test_sampling_follows_the_cut_distribution(options, expected):
    table = np.log(np.full((100, LIMIT, LIMIT, 4), [0.1, 0.5, 0.25, 0.15], "float32"))
    keys = tf.range(100) * 1_234_567

    def sample(seed, rows=slice(None)):
        sampler = Sampler(keys[rows], seed, **options)
        return run(BeamSearch(40, 1, sampler=sampler), table[rows])

    found = sample(1)
    first = [(*words, END)[0] for row in found for words, _ in row]
    assert [first.count(word) / 4000 for word in WORDS] == pytest.approx(expected, abs=0.03)
    assert sample(1, slice(7, 8)) == found[7:8]
    assert sample(2) != found
