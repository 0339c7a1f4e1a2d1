"""A `.keras` file is data: it names no class but a `CopyModel` and its parts."""

import json
import zipfile

import keras
import numpy as np
import pytest

import keras_copy as kc
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS


def write(path, config):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("config.json", config if isinstance(config, str) else json.dumps(config))
    return path


def test_a_users_own_model_loads_unless_it_brings_code(tmp_path):
    for name, layer in [("own", kc.Scorer), ("code", keras.layers.Lambda)]:
        inputs = keras.Input((1, 1))
        outputs = layer("dot", 1)(inputs, inputs) if name == "own" else layer(lambda x: x)(inputs)
        keras.Model(inputs, outputs).save(tmp_path / f"{name}.keras")
    assert isinstance(kc.load_model(tmp_path / "own.keras").layers[-1], kc.Scorer)
    with pytest.raises(kc.InputError, match="holds a Lambda"):
        kc.load_model(tmp_path / "code.keras")


def test_a_recurrent_decoder_keeps_its_sizes_and_its_present_coverage():
    decoder = kc.RecurrentDecoder("lstm", 6)
    decoder.coverage = True
    copy = kc.RecurrentDecoder.from_config(decoder.get_config())
    assert (copy.cell.state_size, copy.coverage) == (12, True)


@pytest.mark.parametrize(
    ("module", "name", "registered"),
    [
        ("keras.layers", "Lambda", None),
        ("keras.layers", "TFSMLayer", None),
        ("keras.layers", "__lambda__", None),
        ("keras_cv", "Layer", None),
        ("keras_cv", "function", "keras_copy>Linear"),
        ("keras_cv", "__typespec__", "keras_copy>Linear"),
    ],
)
def test_a_part_that_could_run_code_is_refused(tmp_path, module, name, registered):
    part = {"module": module, "class_name": name, "registered_name": registered, "config": "f"}
    model = {"class_name": "CopyModel", "registered_name": "keras_copy>CopyModel"}
    path = write(tmp_path / "model.keras", model | {"config": {"embedder": [part]}})
    with pytest.raises(kc.InputError, match=f"holds a {name} from {module}"):
        kc.load_model(path)


@pytest.mark.parametrize("config", ["{", "[1]", "{}", pytest.param("[" * 100_000, id="deep")])
def test_a_damaged_file_is_named(tmp_path, config):
    with pytest.raises(kc.InputError, match=r"model\.keras is not a whole \.keras file"):
        kc.load_model(write(tmp_path / "model.keras", config))


def test_a_name_by_which_keras_would_read_another_format_is_refused(tmp_path):
    with pytest.raises(kc.InputError, match=r"does not end in \.keras"):
        kc.load_model(write(tmp_path / "model.h5", {}))


def test_a_model_put_together_from_parts_loads(tmp_path):
    sizes = dict.fromkeys(["embedding_size", "encoder_size", "decoder_size", "head_size"], 8)
    vocabulary = kc.Vocabulary(SPECIAL_WORDS, 4, 4)
    settings = kc.ModelSettings(decoder="transformer", **sizes)
    whole = kc.TextModel(vocabulary, kc.TextSettings(), settings)

    @keras.saving.register_keras_serializable("test_saving")
    class Mine(kc.CopyModel):
        def example_batch(self):
            return whole.example_batch()

    model = Mine(whole.embedder, whole.encoder, whole.decoder, whole.head, "match")
    model.build()
    kc.save_model(model, tmp_path / "model.keras")
    loaded = kc.load_model(tmp_path / "model.keras")
    for found, expected in zip(loaded.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_array_equal(found, expected)
