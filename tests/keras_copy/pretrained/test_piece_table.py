"""A BERT's table of word pieces as a tagger's vectors."""

import json
import socket

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from safetensors.numpy import save_file

from keras_copy.pretrained import piece_table
from keras_copy.pretrained.piece_table import split_vectors, vectors_for
from keras_copy.pretrained.piece_vectors import first_pieces, mean_vectors
from keras_copy.settings import TextSettings
from keras_copy.text.tokens.tokenizer import Tokenizer, decode_text, tokenize
from keras_copy.text.vocabulary.vectors import STEPS
from tests.keras_copy.pretrained.test_loading import CONFIG, SIZE, WORDS, tensors

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "play", "##ing", "cafe", "Play", "дом", "好", "7"]
TABLE = np.random.default_rng(0).normal(size=(len(PIECES), SIZE)).astype("float32")


@pytest.fixture
def folder(tmp_path):
    """As today's `transformers` saves it, with no vocab.txt."""
    model = {"type": "WordPiece", "vocab": dict(sorted((x, i) for i, x in enumerate(PIECES)))}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": model}))
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    (tmp_path / "README.md").write_text("---\nlicense: mit\n---\n")
    save_file(tensors() | {WORDS: TABLE}, tmp_path / "model.safetensors")
    return str(tmp_path)


def test_the_scripts_in_use_keep_their_pieces_and_the_angles_between_them(folder):
    assert "好" in vectors_for(folder, ["好 play"], pytest.fail).pieces
    vectors = vectors_for(folder, ["playing"], pytest.fail)
    assert (vectors.pieces, vectors.licence) == (("play", "##ing", "cafe", "7"), "mit")
    rows = TABLE[[4, 5, 6, 10]] - TABLE[[4, 5, 6, 10]].mean(0)
    found, expected = vectors.table[1:] / STEPS, rows / rows.std()
    assert_allclose(found @ found.T, expected @ expected.T, atol=0.3)


def test_a_token_gets_the_mean_of_its_pieces_whatever_its_case_and_accents(folder):
    vectors = vectors_for(folder, ["playing"], pytest.fail)
    tokenizer = Tokenizer.for_source(TextSettings(), lossless=True)
    tokens = tokenize(decode_text(tf.constant(["PLAYING Café 😀"]), tokenizer), tokenizer)
    play, ing, cafe, _ = vectors.table[1:] / STEPS
    found = mean_vectors(vectors, first_pieces(vectors, tokens))[0]
    assert_allclose(found, [(play + ing) / 2, cafe, 0 * cafe], atol=1e-6)


def test_auto_takes_the_english_table_for_english_alone(folder, monkeypatch):
    monkeypatch.setattr(piece_table, "_NEARLY_ALL", 0.99)
    monkeypatch.setattr(piece_table, "ENGLISH", folder)
    monkeypatch.setattr(piece_table, "cached_or_newest", lambda name: None)
    assert vectors_for("auto", ["play café", "play" * 50], pytest.fail).pieces[0] == "play"
    assert vectors_for("auto", ["播放 play"], pytest.fail) is None


def test_auto_goes_on_without_a_hub_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(piece_table, "_NEARLY_ALL", 0.99)
    monkeypatch.setattr("keras_copy.pretrained.hub._PATIENCE", 0.2)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url, said = f"http://127.0.0.1:{silent.getsockname()[1]}/config.json", []
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_: url)
        assert vectors_for("auto", ["play"], said.append) is None
    assert len(said) == 1 and "no pretrained vectors" in said[0]


def test_a_name_is_a_bert_or_a_file_of_vectors(folder):
    assert [*map(split_vectors, ["none", "auto", "a/b", folder, "data/glove.txt"])] == [
        (None, None), ("auto", None), ("a/b", None), (folder, None), (None, "data/glove.txt"),
    ]  # fmt: skip
