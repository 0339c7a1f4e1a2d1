"""Training targets are allowed and come out whole, and a `Writer` keeps its outputs valid."""

import json

import jsonschema
import numpy as np
import pytest
import tensorflow as tf

import keras_copy as kc
from keras_copy.ops.loops import IN_BUFFERS
from keras_copy.ops.tensors import is_possible
from keras_copy.search.candidates import Candidates
from keras_copy.tasks.extraction.constraint.compiled import CompiledGrammar
from keras_copy.tasks.extraction.schema import Schema
from keras_copy.text.restoring.choices import Choices
from keras_copy.text.restoring.restoration import to_strings, to_text
from keras_copy.text.tokens.tokenizer import Tokenizer, decode_text, tokenize
from keras_copy.text.vocabulary.ids import BYTE_WORDS, END, SPECIAL_WORDS
from keras_copy.text.vocabulary.lexicon import Case, Lexicon
from keras_copy.text.vocabulary.targets import Targets

COPIED = {"type": "string", "x-copied": True}
PLAY = {
    "song": COPIED,
    "song_id": {"type": "string", "pattern": r"^[A-Z]{2}-\d+$"},
    "volume": {"type": "number", "x-copied": True},
    "room": {"enum": ["Living Room", "kitchen", "kennel"]},
    "unit": {"enum": ["mb", "MB"]},
    "note": {"type": "string"},
}
TOOLS = [
    {"name": "play", "parameters": {"properties": PLAY}},
    {"name": "say", "parameters": {"properties": {"text": COPIED}, "required": ["text"]}},
]
WORDS = [*'{}":,\\_', "name", "arguments", "play", "say", "song", "text", "living", "room", "mb"]
SPELLINGS = (*SPECIAL_WORDS, *BYTE_WORDS, *WORDS)
VOCABULARY = kc.Vocabulary(SPELLINGS, len(SPELLINGS), len(SPELLINGS), lossless=True)
TEXT = kc.TextSettings()
TOKENIZER = Tokenizer.for_source(TEXT, lossless=True)
CALLS = [
    ('say hey or "HEY \t you" in C:\\x', "say", {"text": '"HEY \t you" in C:\\x'}),
    ("in the kennel at -1.50", "play", {"room": "kennel", "volume": -1.5}),
    ("play ab - 12", "play", {"song_id": "AB-12", "song": "ab", "room": "Living Room"}),
    ('5 MB of "a\nb"', "play", {"unit": "MB", "note": '"a\nb"', "room": "kitchen"}),
]


def follow(sources, words):
    """Lead the rule along `words`. For each of them, whether it was forced and whether allowed."""
    lexicon = Lexicon(VOCABULARY)
    compiled = CompiledGrammar(Schema.of(TOOLS).grammar, lexicon, TOKENIZER, len(VOCABULARY))
    tokens = tokenize(decode_text(tf.constant(sources), TOKENIZER), TOKENIZER)
    ids = lexicon.number_source(tokens)
    [rule] = compiled.constraints([], tokens, ids)
    state, forced, allowed = rule.start(len(sources), 1), [], []
    for word in tf.split(words, words.shape[1], 1):
        forced.append(rule.forced(state)[:, 0])
        allowed.append(rule.allowed(Candidates(None, word), None, state)[:, 0, 0])
        state = rule.advance(state, word)
    return np.stack(forced, 1), np.stack(allowed, 1), (compiled, tokens, ids)


@pytest.fixture
def labels(to_examples):
    def labels(pairs):
        (batch,) = to_examples(VOCABULARY, TEXT, pairs).padded_batch(len(pairs))
        return {name: x.numpy() for name, x in batch.items()}

    return labels


def test_a_training_target_is_allowed_and_comes_out_whole(labels):
    sources = [source for source, _, _ in CALLS]
    calls = [{"name": name, "arguments": arguments} for _, name, arguments in CALLS]
    texts = [json.dumps(call).replace("1.5", "1.50") for call in calls]
    batch = labels(
        [(s, Schema.of(TOOLS).canonical(s, t)) for s, t in zip(sources, texts, strict=True)]
    )
    words = batch["target_words"]
    forced, allowed, (compiled, tokens, ids) = follow(sources, words)
    assert (allowed | (words == 0)).all() and ((forced == words) | (forced == 0)).all()
    # The tool's name, the text's 12 words with their escapes, its closing quote and the end.
    assert ((forced[0] == 0) & (words[0] > 0)).sum() == 1 + 12 + 1 + 1

    # The model's own spelling is wrong wherever the schema knows better.
    here = words[..., None] == batch["source_words"][:, None]
    positions = np.where(here.any(-1) & (words > 0), here.argmax(-1), -1)
    cases, gaps = np.full_like(words, Case.UPPER), np.ones_like(words)
    cases[2], cases[3], gaps[3] = Case.LOWER, Case.SOURCE, batch["target_gaps"][3]
    chosen = (words, positions, cases, gaps, (words == END).argmax(1))
    choices = Choices(*(tf.constant(x, tf.int32) for x in chosen))
    output = compiled.restore(choices, tf.zeros(words.shape), tokens, ids, IN_BUFFERS, False)
    assert [json.loads(text) for text in to_text(output.restored).numpy()] == calls
    assert not output.closed.numpy().any()
    copied = output.copied[0].numpy() > 0.5
    spans = (x[0].numpy()[output.positions[0]][copied] for x in (tokens.begin, tokens.end))
    pointed_at = [sources[0][begin:end] for begin, end in zip(*spans, strict=True)]
    assert pointed_at == ['"', "HEY", "you", '"', "in", "C", ":", "\\", "x"]
    assert [x.decode() for x in to_strings(output.restored.tokens)[0].numpy()[copied]] == pointed_at


def test_a_wrong_target_is_stopped_at_its_first_wrong_word(labels):
    beginnings = [
        '{"name": "say", "arguments": {"song',
        '{"name": "say", "arguments": {}',
        '{"name": "play", "arguments": {"room": "kitchen", "room',
        '{"name": "play", "arguments": {"song": "one three',
        '{"name": "play", "arguments": {"volume": 4 5',
        '{"name": "play", "arguments": {"song_id": "one',
        '{"name": "play", "arguments": {"song_id": "ab-"',
    ]
    sources = ["one two three 4 5 ab-"] * len(beginnings)
    words = labels(list(zip(sources, beginnings, strict=True)))["target_words"]
    _, allowed, _ = follow(sources, words)
    assert allowed.argmin(1).tolist() == ((words == END).argmax(1) - 1).tolist()


@pytest.mark.parametrize(
    ("mechanism", "unit", "decode"),
    [
        ("pointer-generator", "characters", {"top_p": 0.9, "banned": ["a"]}),
        ("copynet", "wordpiece", {"ground": "all", "min_length": 6}),
    ],
)
def test_a_writer_keeps_to_its_models_schema(mechanism, unit, decode, write, eager):
    schema = {"type": "array", "items": {"anyOf": [COPIED, {"type": "integer"}]}}
    words = (*SPECIAL_WORDS, *'[]",', "a", "##b", "7")
    kind = {"unit": unit, "pieces": words[4:] * (unit == "wordpiece")}
    vocabulary = kc.Vocabulary(
        words, len(words), len(words), targets=Targets(schema=json.dumps(schema)), **kind
    )
    sizes = dict.fromkeys(["embedding_size", "encoder_size", "decoder_size", "head_size"], 8)
    settings = kc.ModelSettings(mechanism=mechanism, self_attention_layers=0, **sizes)
    model = kc.build_model(vocabulary, kc.TextSettings(unit=unit), settings)
    graph = model.graph(kc.DecodeSettings(**{"beam": 2, "max_length": 6} | decode))
    sources = ["", 'ab "a" \\ 7\t7 "]', "\x01 Zed"]
    written = write(graph, sources, 2)
    texts, is_answered = to_text(written.restored).numpy(), is_possible(written.score).numpy()
    assert [*map(bool, texts)] == is_answered.tolist() and not is_answered[:2].any()
    for row in np.flatnonzero(is_answered):
        jsonschema.validate(value := json.loads(texts[row]), schema)
        assert all(item in sources[row // 2] for item in value if isinstance(item, str))
    assert (written.cut.numpy() & is_answered).any()
    assert graph.is_parsed and not model.graph(kc.DecodeSettings(schema="none")).is_parsed
    with pytest.raises(kc.InputError, match=r"decode\.schema=none"):
        kc.Writer(model, kc.DecodeSettings(max_characters=20))
