"""One small search under a schema, and the inputs for which it must make nothing up."""

import json
import random

import pytest

import keras_copy as kc
import serving
from keras_copy.tasks.graph import signature
from keras_copy.tasks.text_graph import SOURCE
from keras_copy.text.tokens.words import to_strings
from serving.runtime.prediction import read_provenance

SIZES = dict.fromkeys(["embedding_size", "encoder_size", "decoder_size", "head_size"], 32)
ANSWERS = {
    "wait 1,500 minutes": {"minutes": 1500},
    "wait １，５００ minutes": {"minutes": 1500},
    "wait −5 minutes": {"minutes": -5},
    "ride from Zoë to Zoë": {"start": "Zoë", "end": "Zoë"},
    "wait 2.5 minutes": None,
    "wait .5 minutes": None,
    "wait 1,50 minutes": None,
    "": None,
    " \n": None,
    "wait 5 minutes" + " " * 400 + "no, 50": None,
    "wait 5 minutes" + " please" * 20 + " no, 50": None,
}


def pair(draw):
    one, other = ("".join(draw.choices("bcdfghklmnprst", k=6)).title() for _ in range(2))
    minutes = draw.randrange(-200, 2000)
    source, target = draw.choice(
        [
            (f"wait {minutes:,} minutes".replace("-", "−"), {"minutes": minutes}),
            (f"ride from {one} to {other}", {"start": one, "end": other}),
        ]
    )
    return source, json.dumps(target)


@pytest.fixture(scope="module")
def model():
    draw = random.Random(0)
    return kc.fit(
        [pair(draw) for _ in range(600)],
        text=kc.TextSettings(max_source_tokens=20),
        model=kc.ModelSettings(mechanism="pointer-generator", self_attention_layers=0, **SIZES),
        train=kc.TrainSettings(steps=200, batch_size=32, learning_rate=0.02, validations=1),
        augment=False,
        quiet=True,
    )


def test_both_engines_copy_numbers_whole_or_decline(model, main_signature_only, tmp_path):
    decode = kc.DecodeSettings(ground="numbers")
    serving.convert_to_tflite(model, tmp_path / "m.tflite", decode)
    device = [*serving.load(tmp_path / "m.tflite").predict(ANSWERS)]
    assert [x.value for x in device] == [*ANSWERS.values()]
    assert [x.declined for x in device] == [x is None for x in ANSWERS.values()]
    assert [x.truncated for x in device[-3:]] == [False, True, True]
    assert [[field.span for field in x.fields] for x in device[:4:3]] == [
        [(5, 10)],
        [(10, 13), (17, 20)],
    ]

    outputs = signature(SOURCE)(model.graph(decode).signatures()["provenance"])(to_strings(ANSWERS))
    for row, theirs in enumerate(device):
        ours = read_provenance({name: x[row].numpy() for name, x in outputs.items()})
        assert (ours.text, ours.declined, ours.truncated) == (
            theirs.text,
            theirs.declined,
            theirs.truncated,
        )
        assert ours.confidence == pytest.approx(theirs.confidence, abs=1e-3)


def test_a_value_that_the_schema_would_supply_is_declined(model, eager):
    minutes = {"type": "integer", "x-copied": True}
    schema = {"type": "object", "properties": {"minutes": minutes}, "required": ["minutes"]}
    writer = kc.Writer(model, kc.DecodeSettings(schema=schema, beam=1))
    assert writer.predict(["wait five minutes", "wait 5 minutes"]) == ["", '{"minutes": 5}']
