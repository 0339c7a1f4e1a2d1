from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import keras_copy as kc
from keras_copy.text.vocabulary.ids import END, SPECIAL_WORDS
from keras_copy.text.vocabulary.targets import Targets


@pytest.mark.parametrize("attention", ["dot", "additive"])
def test_switching_coverage_on_changes_no_output_and_is_saved(attention, tiny, batch, tmp_path):
    model = tiny(attention=attention)
    before = model(batch)
    model.use_coverage()
    assert_allclose(model(batch), before, atol=1e-5)
    step, state = model.stepper(model.encode(batch), 1, 3)
    for index in range(3):
        assert_allclose(np.sum(state["core"]["decoder"]["coverage"], -1), index, atol=1e-5)
        _, state = step(batch["target_words"][:, index, None], state, index)
    kc.save_model(model, tmp_path / "model.keras")
    assert kc.load_model(tmp_path / "model.keras").settings.coverage


def test_a_saved_model_has_none_of_the_parts_that_its_config_does_not_name(tiny):
    off = {"feed_forward": False, "repeats": False, "head_reads_input": False}
    off |= {"selection_loss": 0, "language_loss": 0}
    model = tiny(**off)
    config = model.get_config()
    config["settings"] = {key: x for key, x in config["settings"].items() if key not in off}
    assert kc.TextModel.from_config(config).settings == model.settings


def test_a_pointer_trains_without_the_words_that_it_cannot_write(tiny, examples):
    example = tiny(mechanism="pointer").adapt(next(iter(examples)))
    assert example["target_words"].numpy().tolist() == [7, END]


def test_weights_carry_over_to_a_model_that_gains_a_schema():
    plain = kc.Vocabulary((*SPECIAL_WORDS, '"', ":"), 6, 6)
    settings = kc.ModelSettings(encoder_size=8, decoder_size=8, head_size=8)
    old = kc.build_model(plain, None, settings, seed=1)
    with_schema = replace(plain, targets=Targets(schema='{"type": "object"}'))
    new = kc.build_model(with_schema, None, settings, start=old)
    assert len(new.weights) == len(old.weights) + 2
    assert_allclose(new(old.example_batch()), old(old.example_batch()))
