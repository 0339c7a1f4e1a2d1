import random
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from keras_copy.ops.loops import IN_BUFFERS
from keras_copy.settings import TextSettings
from keras_copy.tasks.editing.edits import Edits, apply_edits, find_edits
from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.text.restoring.restoration import to_strings
from keras_copy.text.tokens.tokenizer import Tokenizer, decode_text, tokenize

TOKENIZER = Tokenizer.for_source(TextSettings(), lossless=True)


def edit(pairs, tidies_spaces=False):
    """Each source's edits towards its output, and the source after them."""
    source, output = (
        decode_text(tf.constant(side), TOKENIZER) for side in zip(*pairs, strict=True)
    )
    restored = SimpleNamespace(codes=output.codes[:, None])
    rules = EditingRules(400, 400, tidies_spaces=tidies_spaces)
    edits = find_edits(tokenize(source, TOKENIZER), restored, TOKENIZER, rules, IN_BUFFERS)
    texts = to_strings(apply_edits(source.codes, edits, 200)[0]).numpy()
    spans = tf.stack(edits[:4], -1).numpy().tolist()
    listed = [
        [(a, b, new[c:d]) for a, b, c, d in row[:count]]
        for row, count, (_, new) in zip(spans, edits.count.numpy(), pairs, strict=True)
    ]
    return listed, [text.decode() for text in texts]


def test_edits_are_small_and_leave_what_the_model_cannot_see():
    cases = [
        ("She go home", "She goes home.", [(4, 6, "goes"), (11, 11, ".")]),
        ("Who is or no who was it?", "Who was it?", [(4, 17, "")]),
        ("um the the cat", "The cat", [(0, 10, "The")]),
        ("yes , sir", "yes, sir", [(3, 4, "")]),
        ("a b", "a x b", [(2, 2, "x ")]),
        ("a, b", "a b", [(1, 2, "")]),
        ("我们在见吧", "我们再见吧", [(2, 3, "再")]),
        (" \tcafe\u0301  x\u00a0y\u200bz\r\n", "café x y z", []),
        ("😀e\u0301\tgo\tnow ", "😀é goes now", [(4, 6, "goes")]),
        ("x", " x\n", []),
        ("", "", []),
    ]
    listed, texts = edit([case[:2] for case in cases])
    assert listed == [case[2] for case in cases]
    assert texts[7:9] == [cases[7][0], "😀e\u0301\tgoes\tnow "]


def test_a_model_that_tidies_spaces_edits_them():
    assert edit([("a  b\tc d", "a b c d")], True)[0] == [[(1, 3, " "), (4, 5, " ")]]


@pytest.mark.parametrize("tidies_spaces", [False, True])
def test_edits_are_in_order_and_turn_any_source_into_its_output(tidies_spaces):
    draw, bits = random.Random(0), ["a", "a ", "b ", "B ", ", ", ".", "中", "7 "]
    texts = ["".join(draw.choices(bits, k=draw.randint(1, 9))).strip() for _ in range(600)]
    pairs = list(zip(texts[::2], texts[1::2], strict=True))
    listed, applied = edit(pairs, tidies_spaces)
    assert applied == texts[1::2]
    for (text, output), edits in zip(pairs, listed, strict=True):
        bounds = [bound for a, b, _ in edits for bound in (a, b)]
        assert bounds == sorted(bounds)
        for a, b, new in reversed(edits):
            assert text[a:b] != new
            text = text[:a] + new + text[b:]
        assert text == output


def test_an_edits_confidence_is_the_chance_of_its_steps_and_of_the_one_after():
    steps = ["a", " X", " c", " e", ""]  # from "a b c d e", and then END
    codes = tf.strings.unicode_decode([steps], "UTF-8").to_tensor()
    chances = np.array([[0.5, 0.6, 0.7, 0.8, 0.9]], "float32")
    begin, end = tf.constant([[2, 6, 7]]), tf.constant([[3, 6, 7]])  # X, no d, and no more
    edits = Edits(None, None, begin, end, None, None)
    found = edits.weighed(SimpleNamespace(codes=codes), -np.log(chances)).confidence
    assert found.numpy()[0] == pytest.approx([0.6 * 0.7, 0.8, 0.9])
