"""Whatever the weights, an output fits its schema or is declined. Sure weights write the target."""

import json
import unicodedata
from itertools import pairwise

import jsonschema
import numpy as np
import pytest
import tensorflow as tf

import keras_copy as kc
from keras_copy.ops.indexing import one_hot
from keras_copy.tasks.extraction.schema import Schema
from keras_copy.tasks.extraction.tagger.calls import Calls
from keras_copy.tasks.extraction.tagger.model import Slots, Tagger
from serving.runtime.prediction import read_provenance

TEXT, BOOLEAN = {"type": "string"}, {"type": "boolean"}
SMALL = kc.ModelSettings(decoder="tagger", embedding_size=8, encoder_size=8, tagger_layers=1)
SOURCES = [
    "",
    " \n ",
    'play "Hey  Jude" now \\ C:\\temp\\"x" \\\\',
    "a\tb\r\nc\x01d\x1f\x7f\u2028e\0f" + " " * 40 + "g",
    "ab-12 AB-7 007 -3.50 1e5 5 6 ５ 1,200 2,5 .5 2024-02-29",
    '"}]}, "name": ＂x＼ {{[[ null',
    "给鲲鹏打电话 cafe\u0301 STRASSE İı ß 😀 dog on hold 3",
    "XY-1 on 4 off",
    "ZZ-9 2",
]


def record(required=(), **properties):
    closed = {"type": "object", "additionalProperties": False}
    return {**closed, "properties": properties, "required": list(required)}


def tool(name, /, required=(), **properties):
    return {"name": name, "parameters": record(required, **properties)}


def call(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def listed(items, **limits):
    return {"type": "array", "items": items, **limits}


CODE = {"type": "string", "pattern": r"^[A-Z]{2}-\d+$"}
TOOLS = [
    tool("play", ["song"], song=TEXT, loud=BOOLEAN, mode={"enum": ["on", "off", 3, None]}),
    tool("add", ["n"], n={"type": "integer", "minimum": 2, "maximum": 1500}, all=listed(TEXT)),
    tool("stop"),
]
PLAYING = [
    ('play "a\\b"\tc\nd 😀 on', call("play", song='"a\\b"\tc\nd 😀', mode="on")),
    (
        "loudly play " + "a long song " * 9 + "x",
        call("play", loud=True, song="a long song " * 9 + "x"),
    ),
    ("play 鲲鹏 in no mode", call("play", song="鲲鹏", loud=False, mode=None)),
    ("add Al and Bo to 1,200", call("add", all=["Al", "Bo"], n=1200)),
    ("add ０７", call("add", n=7, all=[])),
    ("stop", call("stop")),
]
CASES = {
    "tools": (TOOLS, PLAYING),
    "several calls": (
        record(["calls"], calls=listed(Schema.of(TOOLS).document, maxItems=3)),
        [(source, {"calls": [target]}) for source, target in PLAYING]
        + [("hello", {"calls": []})]
        + [("add 2 stop add 3", {"calls": [call("add", n=2), call("stop"), call("add", n=3)]})],
    ),
    "nested": (
        record(
            ["id"],
            id=CODE,
            **{
                'a"\\\n': {"anyOf": [TEXT | {"maxLength": 3}, listed(TEXT, minItems=2, maxItems=3)]}
            },
            to={"anyOf": [{"type": "null"}, record(["town", "home"], town=TEXT, home=BOOLEAN)]},
            size=record(x={"type": "number", "exclusiveMaximum": 6}),
        ),
        [
            ("AB-12 is −.5", {"id": "AB-12", "size": {"x": -0.5}, "to": None}),
            ("u to Ely CD-3", {'a"\\\n': "u", "to": {"town": "Ely", "home": True}, "id": "CD-3"}),
            (
                "EF-4 u v to Rye",
                {"id": "EF-4", 'a"\\\n': ["u", "v"], "to": {"town": "Rye", "home": False}},
            ),
            ("just GH-5", {"id": "GH-5", "size": {}}),
        ],
    ),
    "a list of strings": (listed(TEXT | {"minLength": 2}), [("Al, Bo", ["Al", "Bo"]), ("no", [])]),
}


def predictions(signatures, sources):
    outputs = signatures["provenance"](tf.constant(sources))
    columns = {name: x.numpy() for name, x in outputs.items()}
    return [read_provenance({k: x[i] for k, x in columns.items()}) for i in range(len(sources))]


def strictly(text):
    def once(pairs):
        assert len(dict(pairs)) == len(pairs), text
        return dict(pairs)

    return json.loads(text, object_pairs_hook=once, parse_constant=pytest.fail)


@pytest.fixture
def eager_graph(monkeypatch):
    def graph_of(model, **decode):
        graph = model.graph(kc.DecodeSettings(**decode))
        monkeypatch.setattr(
            graph, "_trace", lambda _: lambda x, n, __: graph.outputs(x, tf.constant(n))
        )
        return graph.signatures()

    return graph_of


@pytest.mark.parametrize("name", CASES)
def test_every_output_and_alternative_fits_the_schema(name, prepared):
    schema, pairs = CASES[name]
    model = kc.build_model(prepared(pairs, schema, model=SMALL).vocabulary, settings=SMALL)
    tf.config.run_functions_eagerly(False)  # Its many rounds are quicker in a graph.
    signatures, draw, texts = model.graph().signatures(), np.random.default_rng(0), set()
    sources = SOURCES + [source for source, _ in pairs]
    for scale in (0.02, 0.1, 0.3, 0.5) * 5:
        for weight in model.trainable_weights:
            weight.assign(draw.normal(0, scale, weight.shape))
        found = predictions(signatures, sources)
        assert found[0].declined and found[1].declined
        for source, prediction in zip(sources, found, strict=True):
            assert prediction.declined == (prediction.text == "") == (prediction.confidence == 0)
            texts.add(prediction.text)
            spans = sorted(field.span for field in prediction.fields if field.span)
            assert all(a[1] <= b[0] for a, b in pairwise(spans))
            for field in prediction.fields:
                if field.span and isinstance(field.value, str):
                    assert unicodedata.normalize("NFC", source[slice(*field.span)]) == field.value
    others = signatures["alternatives"](tf.constant(sources[4:]))
    for row, count, best in zip(others["texts"].numpy(), others["count"], found[4:], strict=True):
        assert len(set(row[:count])) == count and (best.declined or row[0].decode() == best.text)
        texts.update(text.decode() for text in row[:count])
    validator = jsonschema.Draft202012Validator(Schema.of(schema).document)
    assert len(texts) > 12
    assert [text for text in texts - {""} if not validator.is_valid(strictly(text))] == []


def sure_of(model, batch, monkeypatch):
    """Make the model's scores those of the first alignment of each example of a batch."""
    kinds, count = tf.maximum(batch["target_kinds"] - 1, 0), batch["target_kinds"] > 0
    count, owners, slots = (
        tf.reduce_sum(tf.cast(count, tf.int32), 1),
        batch["source_owners"],
        Tagger.slots,
    )
    _, scores = model.encode(batch, False, kc.tasks.decoded.TENSORFLOW.accumulator)
    calls = Calls(*model.calls.taught(scores, kinds, count, owners)[0])
    tags = calls.stretches(batch["source_tags"])[..., 0]

    def sure(self, states, calls):
        spans, options = slots(self, states, calls)
        padded = tf.pad(tags, [[0, 0], [0, 200]])[:, : spans.token.shape[1]]
        chosen = 30 * one_hot(padded // 2, model.layout.tags)
        begin = spans.begin + chosen * (tf.cast(padded % 2, tf.float32)[..., None] - 0.5) / 2
        wanted = tf.reshape(batch["target_options"], [-1, model.layout.tags])
        options += 30 * one_hot(wanted, options.shape[2])
        return Slots(spans._replace(token=spans.token + chosen, begin=begin), options)

    monkeypatch.setattr(Tagger, "slots", sure)
    monkeypatch.setattr(type(model.calls), "best", lambda *_: calls)
    monkeypatch.setattr(type(model.calls), "log_prob", lambda *_: tf.zeros_like(count, tf.float32))


@pytest.mark.parametrize("name", CASES)
def test_the_labels_of_a_target_write_it_with_its_keys_in_the_sources_order(
    name, prepared, eager_graph, monkeypatch
):
    schema, pairs = CASES[name]
    data = prepared(pairs, schema, model=SMALL)
    model = kc.build_model(data.vocabulary, settings=SMALL)
    sure_of(model, next(iter(data.examples.map(model.adapt).padded_batch(99))), monkeypatch)
    found = predictions(eager_graph(model), [source for source, _ in pairs])
    assert [prediction.value for prediction in found] == [target for _, target in pairs]
    assert [x.text for x in found] == ["".join(token.text for token in x.tokens) for x in found]
    if name == "tools":
        assert found[3].text == '{"name": "add", "arguments": {"all": ["Al", "Bo"], "n": 1200}}'
        assert [field.span for field in found[3].fields] == [None, (4, 6), (11, 13), (17, 22)]


@pytest.mark.parametrize(
    "text", ["add 2.5", "add −7", "add 1501", "add 1,20", "add 7万", "add five"]
)
def test_a_sure_value_that_its_field_cannot_hold_is_declined(
    text, prepared, eager_graph, monkeypatch
):
    data = prepared([("add 7", call("add", n=7))], TOOLS, model=SMALL)
    model = kc.build_model(data.vocabulary, settings=SMALL)
    sure_of(model, next(iter(data.examples.map(model.adapt).padded_batch(1))), monkeypatch)
    [good], [bad] = (predictions(eager_graph(model), [x]) for x in ("add 1,500", text))
    assert good.value == call("add", n=1500) and bad.declined
