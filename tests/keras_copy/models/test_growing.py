"""A model whose vocabulary has grown writes as it did, and can learn the new words."""

import numpy as np
import pytest

import keras_copy
from keras_copy import DecodeSettings, ModelSettings, TextSettings, VocabularySettings
from keras_copy.text.vocabulary.growing import grown

OLD = [(f"call Ann about it {n}", f"Ring Ann {n}") for n in range(5)]
NEW = [(f"mail Bob about lunch {n}", f"Write to Bob {n}") for n in range(5)]
SIZES = dict.fromkeys(["embedding_size", "encoder_size", "decoder_size", "head_size"], 8)


def vocabulary(pairs, **changes):
    settings = VocabularySettings(**changes)
    return keras_copy.build_vocabulary(
        keras_copy.count_words(pairs, TextSettings(), settings), settings
    )


def test_old_words_keep_their_ids_and_new_ones_can_be_generated():
    old, fresh = vocabulary(OLD), vocabulary(NEW)
    new = grown(old, fresh, size=10_000)
    assert new.words == [*old.words, "to", "write", "bob", "lunch", "mail"]
    assert (new.words[new.needed - 1], new.spellings[new.generable - 1]) == ("write", "Bob")
    assert new.frequencies == (*old.frequencies, 5, 5, 5, 5, 5)
    assert grown(old, fresh, size=len(old)).words == [*old.words, "to", "write"]
    assert grown(old, old, size=10_000) == old


@pytest.mark.parametrize(
    ("mechanism", "shared"), [("span", True), ("copynet", False), ("none", True)]
)
def test_before_any_training_the_outputs_stay(eager, write, mechanism, shared):
    old, settings = vocabulary(OLD, shared=shared), ModelSettings(mechanism=mechanism, **SIZES)
    new = grown(old, vocabulary(NEW, shared=shared), size=10_000)
    first = keras_copy.build_model(old, settings=settings)
    second = keras_copy.build_model(new, settings=settings, seed=1, start=first)
    assert second.head.vocabulary_size > first.head.vocabulary_size
    sources, decode = [OLD[0][0], NEW[0][0]], DecodeSettings(max_length=3, beam=2)
    before, after = (write(x.graph(decode), sources) for x in (first, second))
    np.testing.assert_array_equal(before.restored.codes, after.restored.codes)
    np.testing.assert_allclose(before.score, after.score, atol=1e-3)


def test_another_vocabulary_is_no_growth():
    settings = ModelSettings(**SIZES)
    first = keras_copy.build_model(vocabulary(OLD), settings=settings)
    with pytest.raises(keras_copy.InputError, match="differ in shape"):
        keras_copy.build_model(vocabulary(OLD + NEW), settings=settings, start=first)
