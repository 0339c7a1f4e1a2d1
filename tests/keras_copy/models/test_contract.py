import itertools

import pytest
from pydantic import ValidationError

from keras_copy import CopyHead, InputError, ModelSettings, Scores, check_contract
from keras_copy.models.assembly import HEADS
from keras_copy.settings import MECHANISMS
from pipeline.config import read_preset

NETWORKS = ("gru", "lstm", "transformer")


@pytest.mark.parametrize(
    ("mechanism", "encoder", "decoder"), list(itertools.product(MECHANISMS, NETWORKS, NETWORKS))
)
def test_every_combination(mechanism, encoder, decoder):
    check_contract(mechanism, encoder=encoder, decoder=decoder)


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_every_head_with_coverage(mechanism):
    check_contract(mechanism, coverage=True)


@pytest.mark.parametrize("preset", ["see-2017", "gu-2016", "gulcehre-2016", "opennmt"])
def test_the_papers_architectures(preset):
    settings = read_preset(preset)["model"]
    check_contract(**{k: min(v, 8) if k.endswith("_size") else v for k, v in settings.items()})


def test_stacked_layers():
    check_contract("copynet", encoder_layers=2, decoder="transformer", decoder_layers=2)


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
