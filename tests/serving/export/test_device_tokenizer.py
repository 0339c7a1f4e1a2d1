"""The tokenizer's twin, in the real interpreter, against the one made with tensorflow-text."""

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from hypothesis import given, settings
from hypothesis import strategies as st
from keras_copy.tasks.device_signatures import unpad

from keras_copy.text.tokens.tokenizer import Tokenizer, decode_text, tokenize

TOKENIZER = Tokenizer(characters=64, tokens=12, keep_end=True, token_length=3)
FIELDS = ("begin", "end", "word_begin", "keys", "spellings", "shapes", "gaps", "truncated")
AWKWARD = "aZ9 \n\x00\x85\u0301\u200d\ufe0f\ufeff\uffff５Ａ，İßςǅ好𠀀あ👩\U000e0041\U0010fffd"


def fields(tokens):
    return {name: getattr(tokens, name) for name in FIELDS}


@pytest.fixture(scope="module", params=["words", "spaces", "wordpiece"])
def twins(request):
    pieces = ("a", "az", "##z", "##9", "##9a", "5") if request.param == "wordpiece" else ()
    tokenizer = TOKENIZER._replace(unit=request.param, pieces=pieces)

    @tf.function(input_signature=[tf.TensorSpec([64], tf.int32, "source")], autograph=False)
    def graph(source):
        return fields(tokenize(unpad(source), tokenizer))

    @tf.function(input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
    def original(text):
        return fields(tokenize(decode_text(text[None], tokenizer), tokenizer))

    convert = tf.lite.TFLiteConverter.from_concrete_functions
    flatbuffer = convert([graph.get_concrete_function()], tf.Module()).convert()
    return Interpreter(model_content=flatbuffer).get_signature_runner(), original


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.text(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), max_size=64))
def test_the_two_tokenizers_agree(twins, text):
    twin, original = twins
    found = twin(source=np.array([*map(ord, text), *[0] * (64 - len(text))], np.int32))
    assert {name: found[name].tolist() for name in FIELDS} == {
        name: value.numpy().tolist() for name, value in original(text).items()
    }
