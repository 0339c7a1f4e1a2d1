import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import keras_copy as kc
from keras_copy.pretrained.word_vectors import fit_vectors, read_vectors
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS

LINES = "Cat 1 2\ncat 9 9\n. . . 3 3\ndog -1 .5e1\nbird 0 0\n"


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(),
        f"5 2\n{LINES}".replace("\n", " \r\n").encode(),
        gzip.compress(LINES.encode(), mtime=0),
    ],
)
def test_vectors_in_each_format(content, tmp_path):
    (tmp_path / "vectors").write_bytes(content)
    found = read_vectors(tmp_path / "vectors", {"cat", "dog", "."})
    assert {word: v.tolist() for word, v in found.items()} == {"cat": [1, 2], "dog": [-1, 5]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"9 2\ncat 1 2\n", "1 of its 9 words"),
        (b"dog 1 2\ncat 1\n", "line 2: expected a word and 2"),
        (b"cat 1 nan\n", "not finite"),
        (b"1 2\ncat \x00\x00\x80?\x00\x00\x00@\n", "not a binary"),
        (b"fish 1 2\n", "no word of the vocabulary"),
        (b"", "no word of the vocabulary"),
        (gzip.compress(LINES.encode(), mtime=0)[:-9], "Cannot read"),
    ],
)
def test_bad_vectors_are_named(content, message, tmp_path):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(kc.InputError, match=message):
        read_vectors(tmp_path / "vectors", {"cat"})


def test_wider_vectors_keep_their_distances_as_far_as_they_can():
    rng = np.random.default_rng(0)
    flat = rng.normal(size=(20, 3)) @ np.linalg.qr(rng.normal(size=(9, 3)))[0].T
    fitted = fit_vectors(flat, np.full((20, 3), 0.1))
    before, after = (np.linalg.norm(x[1:] - x[0], axis=1) for x in (flat, fitted))
    assert_allclose(after / before, after[0] / before[0])
    assert np.sqrt(np.mean(fitted**2)) == pytest.approx(0.1)


@pytest.mark.parametrize("shared", [True, False])
def test_vectors_reach_the_rows_of_their_words(shared, tmp_path):
    (tmp_path / "vectors").write_text(LINES)
    start = 4 if shared else 5
    vocabulary = kc.Vocabulary((*SPECIAL_WORDS, "DOG", "fish", "cat"), 5, 5, start, shared)
    model = kc.build_model(vocabulary, None, kc.ModelSettings(embedding_size=3, decoder_size=8))
    before = model.embedder.words.embeddings.numpy()
    assert model.load_vectors(tmp_path / "vectors") == 2
    after = model.embedder.words.embeddings.numpy()
    dog = (after if shared else model.embedder.target_words.embeddings.numpy())[4]
    assert (after[-1, 1] / after[-1, 0], dog[1] / dog[0]) == pytest.approx((2, -5))
    assert_array_equal(after[-2], before[-2])
    assert_array_equal(after[:, 2], before[:, 2])
