import itertools
from typing import get_args

import pytest
from pydantic import ValidationError

from keras_copy import CopyHead, InputError, ModelSettings, Scores, check_contract
from keras_copy.models.assembly import HEADS
from keras_copy.settings import MECHANISMS, Network
from pipeline.config import read_preset

NETWORKS = get_args(Network)


def paper(preset):
    settings = read_preset(preset)["model"]
    return {name: min(x, 8) if name.endswith("_size") else x for name, x in settings.items()}


def parts(mechanism, encoder, decoder, **others):
    return {"mechanism": mechanism, "encoder": encoder, "decoder": decoder, **others}


MODELS = [
    *map(paper, ["see-2017", "gu-2016", "gulcehre-2016", "opennmt"]),
    parts("pointer-generator", "gru", "transformer"),
    parts("pointer-generator", "transformer", "gru"),
    parts("copynet", "lstm", "transformer", encoder_layers=2, decoder_layers=2),
    parts("copynet", "transformer", "lstm", coverage=True),
    parts("pointer-softmax", "lstm", "lstm", coverage=True),
    parts("pointer-softmax", "transformer", "transformer"),
    parts("pointer", "gru", "lstm", coverage=True),
    parts("pointer", "lstm", "gru"),
    parts("pointer", "transformer", "transformer"),
    parts("span", "gru", "gru", coverage=True),
    parts("span", "lstm", "transformer"),
    parts("span", "transformer", "lstm", copy_scores="attention"),
    parts("none", "gru", "transformer"),
    parts("none", "lstm", "gru", coverage=True),
    parts("none", "transformer", "lstm"),
]


@pytest.mark.parametrize("settings", MODELS, ids=lambda x: "-".join(map(str, [*x.values()][:3])))
def test_the_contract_is_kept(settings):
    check_contract(**settings)


def test_those_models_have_every_pair_of_parts_and_every_head_with_coverage():
    models = [ModelSettings(**settings) for settings in MODELS]
    choices = {"mechanism": MECHANISMS, "encoder": NETWORKS, "decoder": NETWORKS}
    for one, other in itertools.combinations(choices, 2):
        pairs = {(getattr(model, one), getattr(model, other)) for model in models}
        assert pairs == set(itertools.product(choices[one], choices[other]))
    assert {model.mechanism for model in models if model.coverage} == set(MECHANISMS)


@pytest.mark.parametrize(
    "settings",
    [
        {"decoder": "transformer", "coverage": True},
        {"decoder": "transformer", "feeding": "previous"},
        {"decoder": "transformer", "mechanism": "copynet", "selective_read": "scores"},
        {"selective_read": "scores"},
        {"decoder_layers": 2},
        {"encoder": "transformer", "bridge": "final"},
        {"encoder": "lstm", "bridge": "identity"},
        {"mechanism": "pointer", "copy_scores": "attention"},
    ],
)
def test_what_cannot_work_is_refused_with_a_remedy(settings):
    with pytest.raises(ValidationError, match=r"set |needs"):
        ModelSettings(**settings)


def test_a_head_that_does_not_normalise_fails(monkeypatch):
    class Careless(CopyHead):
        def call(self, readout, source, keys=None, training=False):
            hidden = self.hidden(readout)
            return Scores(self.word_layer(hidden), self.position_logits(hidden, readout, source))

    monkeypatch.setitem(HEADS, "copynet", Careless)
    with pytest.raises(AssertionError, match="must sum to 1"):
        check_contract("copynet")


@pytest.mark.parametrize("mechanism", ["absent:Head", "json:JSONDecoder"])
def test_a_mechanism_that_is_no_head_is_named(mechanism):
    with pytest.raises(InputError, match=mechanism):
        check_contract(mechanism)
