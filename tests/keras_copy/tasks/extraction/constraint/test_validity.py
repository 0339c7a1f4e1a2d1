"""Whatever words are chosen, however they are spelled and wherever they stop, the text is valid."""

import datetime
import json
import re
import unicodedata
import uuid
from typing import Annotated, Any, Literal

import jsonschema
import numpy as np
import pytest
import tensorflow as tf
from pydantic import BaseModel, Field

import keras_copy as kc
from keras_copy.ops.loops import IN_BUFFERS
from keras_copy.search.candidates import Candidates
from keras_copy.tasks.extraction.constraint.compiled import CompiledGrammar
from keras_copy.tasks.extraction.schema import Schema
from keras_copy.tasks.extraction.schema.grammar import Grammar
from keras_copy.text.restoring.choices import Choices
from keras_copy.text.restoring.restoration import to_text
from keras_copy.text.tokens.tokenizer import Gap, Tokenizer, decode_text, tokenize
from keras_copy.text.vocabulary.ids import BYTE_IDS, BYTE_WORDS, END, SPECIAL_WORDS
from keras_copy.text.vocabulary.lexicon import Case, Lexicon

MARKS = list('{}[]":,\\-._')
WORDS = ["name", "arguments", "play", "song", "all", "kind", "cat", "null", "true", "on"]
WORDS += ["Straße", "0", "1", "15", "e", "İ"]


def vocabulary_of(*generated, lossless=True):
    """Its last three words can only be copied."""
    words = (*SPECIAL_WORDS, *BYTE_WORDS * lossless, *generated, "dog", "hold", "AB")
    return kc.Vocabulary(words, len(words) - 3, len(words), lossless=lossless)


VOCABULARIES = {
    "lossless": vocabulary_of(*MARKS, *WORDS, "\t\t"),
    "no marks": vocabulary_of(*WORDS),
    "released": vocabulary_of(*MARKS, *WORDS, lossless=False),
}
SOURCES = [
    "",
    " \n ",
    'play "Hey  Jude" now \\ C:\\temp\\"x" \\\\',
    "a\tb\r\nc\x01d\x1f\x7f\u2028e\0f" + " " * 40 + "g",
    "ab-12 AB 007 -3.50 1e5 5 6 ５ 2024-02-29T10:00:00Z",
    '"}]}, "name": ＂x＼ {{[[ null',
    "给鲲鹏打电话 cafe\u0301 STRASSE İı ß 😀 dog on hold",
]
COPIED = {"type": "string", "x-copied": True}


class Cat(BaseModel):
    kind: Literal["cat", "kitten"]
    lives: int = Field(ge=-1, le=15)


class Dog(BaseModel):
    kind: Literal["dog"]
    weight: float = Field(gt=0, lt=1.5)


class Home(BaseModel):
    """Its description is harmless."""

    name: str = Field(min_length=2, max_length=9)
    pet: Annotated[Cat | Dog, Field(discriminator="kind")] | None = None
    since: datetime.date | uuid.UUID | None = None
    pair: tuple[bool, Any] | None = None
    rooms: list["Home"] = Field([], max_length=2)


def record(required=(), **properties):
    closed = {"type": "object", "additionalProperties": False}
    return {**closed, "properties": properties, "required": list(required)}


def tool(name, /, required=(), **properties):
    parameters = record(required, **properties)
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


SCHEMAS = {
    "tools": [
        tool("play", ["song"], song=COPIED, song_name={"type": "string"}, on={"type": "boolean"}),
        tool("play_all", n={"type": "number", "x-copied": True}, all={"items": COPIED}),
        tool("stop"),
    ],
    "pydantic": Home.model_json_schema(),
    "odd constants": record(
        ["id", "ID", 'a"\\\n', "cafe\u0301"],
        id={"enum": ["on", "On hold", "on  time", "", "＂", "\0\ud800", 1, 15, 1.5, None]},
        ID={"enum": ["mb", "MB", "m b"]},
        **{'a"\\\n': {"const": {"on": [1, {}]}}, "cafe\u0301": {"enum": [[], [0], "鲲鹏"]}},
    ),
    "untagged union": {
        "type": "array",
        "minItems": 2,
        "items": {
            "anyOf": [
                record(["on", "cat"], on={"type": "integer"}, cat={"enum": ["dog"]}, e={}),
                record(["on", "e"], on={"type": "number"}, e={"type": "null"}, cat=COPIED),
                {"type": "array", "items": {"type": "integer", "maximum": 3}},
                {"type": "array", "items": {"pattern": "^[A-Z]", "type": "string"}, "minItems": 1},
            ]
        },
    },
    "patterns": record(
        ["on"],
        on={"type": "string", "pattern": r'^[A-Z]{2}-\d+( ?["\\]\w+)?$'},
        e={**COPIED, "pattern": r"[a-z]\s"},
    ),
    "a number": {"type": "number"},
}
PATTERNS = [r"[A-Z][a-z]+( [A-Z][a-z]+){1,3}\.", r"(?i)(\d{1,3}-?){2}ab|温度\W*", r"\S*", "ß+\n.+"]


def wander(grammar, vocabulary, repeats=24, steps=32):
    """Sources, and the outputs of a model that takes any allowed word and stops anywhere."""
    rng, sources = np.random.default_rng(0), SOURCES * repeats
    rows, lexicon = len(sources), Lexicon(vocabulary)
    tokenizer = Tokenizer.for_source(kc.TextSettings(), lossless=vocabulary.lossless)
    compiled = CompiledGrammar(grammar, lexicon, tokenizer, vocabulary.needed)
    tokens = tokenize(decode_text(tf.constant(sources), tokenizer), tokenizer)
    ids = lexicon.number_source(tokens)
    source = ids.words.numpy()
    offered = np.hstack([np.tile(np.arange(vocabulary.needed, dtype="int32"), (rows, 1)), source])
    # Bytes are so many that they would crowd out all else.
    odds = np.where(np.isin(offered, BYTE_IDS) & vocabulary.lossless, 0.02, 1.0)
    odds[offered == vocabulary.spellings.index('"' if '"' in vocabulary.words else "<0x22>")] = 4
    candidates = Candidates(None, tf.constant(offered))
    [rule] = compiled.constraints([], tokens, ids)
    state, words = rule.start(rows, 1), np.zeros((rows, steps + 1), "int32")
    limits = np.where(rng.random(rows) < 0.5, steps, rng.integers(0, steps, rows))
    live = source[:, 0] > 0
    for step in range(steps):
        allowed = rule.allowed(candidates, None, state).numpy()[:, 0]
        draws = np.where(allowed, rng.exponential(size=odds.shape) / odds, np.inf)
        word = np.where(allowed.any(1), offered[range(rows), draws.argmin(1)], END)
        if (forced := rule.forced(state)) is not None:
            word = np.where(forced[:, 0] > 0, forced[:, 0], word).astype("int32")
        live &= (word != END) & (step < limits)
        words[:, step] = word * live
        state = rule.advance(state, tf.constant(word[:, None]))
    here = (words[..., None] == source[:, None]) & (words[..., None] > 0)
    positions = np.where(here.any(-1), (here * rng.random(here.shape)).argmax(-1), -1)
    cases, gaps = (rng.integers(len(kinds), size=words.shape) for kinds in (Case, Gap))
    chosen = (words, positions, cases, gaps, (words > 0).sum(1))
    own_gaps = tf.constant(rng.random(words.shape) < 0.5)
    choices = Choices(*(tf.constant(x, tf.int32) for x in chosen), copied_gaps=own_gaps)
    output = compiled.restore(choices, tf.zeros(words.shape), tokens, ids, IN_BUFFERS, False)
    texts = [text.decode() for text in to_text(output.restored).numpy()]
    assert max(map(len, texts)) <= compiled.restore.most_characters(steps)
    return sources, texts


def strictly(text):
    def once(pairs):
        assert len(dict(pairs)) == len(pairs), text
        return dict(pairs)

    return json.loads(text, object_pairs_hook=once, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("name", "vocabulary"),
    [(name, "lossless") for name in SCHEMAS]
    + [("tools", "no marks"), ("odd constants", "released")],
)
def test_every_output_fits_the_schema(name, vocabulary, eager):
    schema = Schema.of(SCHEMAS[name])
    checker = jsonschema.Draft202012Validator.FORMAT_CHECKER
    validator = jsonschema.Draft202012Validator(schema.document, format_checker=checker)
    sources, texts = wander(schema.grammar, VOCABULARIES[vocabulary])
    assert len(set(texts)) > 20
    for source, text in zip(sources, texts, strict=True):
        value = strictly(text)
        assert validator.is_valid(value), text
        assert schema.problem(text) is None
        if name == "tools":
            source = unicodedata.normalize("NFC", source) if vocabulary != "released" else source
            arguments = value["arguments"]
            every = arguments.get("all")
            for copied in [arguments.get("song", ""), *(every if isinstance(every, list) else [])]:
                assert copied in source


@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_output_matches_the_pattern(pattern, eager):
    _, texts = wander(Grammar.of_pattern(pattern), VOCABULARIES["lossless"], 12, 8)
    assert len(set(texts)) > 10
    assert [text for text in texts if not re.fullmatch(pattern, text)] == []
