"""Very small models, and pairs to train them on."""

import keras
import pytest

import keras_copy as kc
from keras_copy.recipe.fitting import to_examples
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS

VOCABULARY = kc.Vocabulary((*SPECIAL_WORDS, "hi", "a", "b"), 5, 7, longest_target=3)
PAIRS = [(f"a n{i} {'b ' * (i % 5)}", f"hi n{i}") for i in range(40)]
SIZES = dict.fromkeys(["embedding_size", "encoder_size", "decoder_size", "head_size"], 8)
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
        settings = SIZES | {"self_attention_layers": 0} | (BARE if bare else {}) | changes
        return kc.build_model(VOCABULARY, None, kc.ModelSettings(**settings))

    return tiny


@pytest.fixture(scope="session")
def examples():
    """Forty of them, from "a n0" to "hi n0" and so on. Some sources go on with "b b"."""
    return to_examples(kc.PairEncoder(VOCABULARY, kc.TextSettings()), PAIRS).cache()


@pytest.fixture(scope="session")
def batch(examples):
    return next(iter(examples.padded_batch(40)))
