"""A `.keras` file is data: it names no class but a `CopyModel` and its parts."""

import json
import zipfile

import keras
import numpy as np
import pytest

import keras_copy as kc
from keras_copy.text.vocabulary import SPECIAL_WORDS


def write(path, config):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("config.json", config if isinstance(config, str) else json.dumps(config))
    return path


def test_another_kind_of_model_is_refused(tmp_path):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Lambda(lambda x: x + 1)])
    model.save(tmp_path / "other.keras")
    with pytest.raises(kc.InputError, match="holds a Sequential, which is no model of keras-copy"):
        kc.load_model(tmp_path / "other.keras")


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
