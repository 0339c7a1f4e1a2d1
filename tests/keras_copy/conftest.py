"""Very small models, and pairs to train them on."""

import keras
import pytest
import tensorflow as tf

import keras_copy as kc
from keras_copy.text.tokens.tokenizer import decode_text
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS
from keras_copy.text.vocabulary.targets import Targets

VOCABULARY = kc.Vocabulary((*SPECIAL_WORDS, "hi", "a", "b"), 5, 7, targets=Targets(longest=3))
PAIRS = [(f"a n{i} {'b ' * (i % 5)}", f"hi n{i}") for i in range(40)]
SIZES = dict.fromkeys(["embedding_size", "encoder_size", "decoder_size", "head_size"], 8)
QUICK = {"mechanism": "pointer-generator", "self_attention_layers": 0}
BARE = {
    **dict.fromkeys(["repeats", "token_features", "match_features", "spelling"], False),
    **dict.fromkeys(["selection_loss", "language_loss", "dropout", "hide"], 0),
    "selective_read": "none",
}


@pytest.fixture(scope="session")
def tiny():
    """Builds a model from settings. A `bare` one has no optional part, and traces faster."""

    def tiny(bare=False, **changes):
        keras.backend.clear_session()  # Layers' names decide the order of sums, and the last bits.
        settings = SIZES | QUICK | (BARE if bare else {}) | changes
        return kc.build_model(VOCABULARY, None, kc.ModelSettings(**settings))

    return tiny


@pytest.fixture(scope="session")
def write():
    """Gives all that a graph knows of its outputs for some strings. It runs op by op."""

    def write(graph, sources, *options):
        return graph.write(decode_text(tf.constant(sources), graph.tokenizer), *options)

    return write


@pytest.fixture(scope="session")
def examples(to_examples):
    """Forty of them, from "a n0" to "hi n0" and so on. Some sources go on with "b b"."""
    return to_examples(VOCABULARY, kc.TextSettings(), PAIRS).cache()


@pytest.fixture(scope="session")
def batch(examples):
    return next(iter(examples.padded_batch(40)))
