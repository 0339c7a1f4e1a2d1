import json

import pytest

import keras_copy
from keras_copy.errors import InputError
from keras_copy.settings import ModelSettings

PAIRS = [(f"wait {n}", json.dumps({"minutes": n})) for n in range(30)]
SMALL = ModelSettings(embedding_size=4, encoder_size=4, decoder_size=4, self_attention_layers=0)


@pytest.fixture
def schema_of(monkeypatch, eager):
    monkeypatch.setattr("keras_copy.training.loop.train", lambda *_, **__: None)
    monkeypatch.setattr("keras_copy.recipe.fitting.calibrate", lambda *_: None)
    return lambda **options: keras_copy.fit(PAIRS, model=SMALL, **options).vocabulary.targets.schema


def test_fit_infers_a_schema(schema_of):
    minutes = json.loads(schema_of())["properties"]["minutes"]
    assert minutes == {"type": "integer", "x-copied": True}


def test_fit_leaves_out_the_pairs_that_break_a_given_schema(schema_of):
    schema = {"type": "object", "properties": {"minutes": {"type": "integer", "maximum": 27}}}
    with pytest.warns(UserWarning, match=r"Left out 2 of 30.*pairs\[28\] \(\$\.minutes is 28"):
        assert json.loads(schema_of(schema=schema)) == schema
    with pytest.raises(InputError, match="Every target breaks the schema"):
        schema_of(schema={"type": "array"})
