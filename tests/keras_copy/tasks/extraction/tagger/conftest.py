import json
from types import SimpleNamespace

import pytest

from keras_copy.recipe.fitting import InMemory
from keras_copy.recipe.preparing import Recipe, prepare
from keras_copy.settings import DecodeSettings


@pytest.fixture
def prepared(eager):
    """Gives the vocabulary and the examples of (source, JSON value) pairs."""

    def prepared(pairs, schema=None, **recipe):
        pairs = [(a, b if isinstance(b, str) else json.dumps(b)) for a, b in pairs]
        data = InMemory(pairs, pairs)
        recipe = Recipe(decode=DecodeSettings(schema=schema), augment=False, **recipe)
        return SimpleNamespace(vocabulary=prepare(recipe, data, data), examples=data.judged)

    return prepared
