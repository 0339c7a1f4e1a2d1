"""Splitting and joining, around a scripted model."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from keras_copy.confidence.declining import Declining
from keras_copy.tasks.editing.documents import Editor
from keras_copy.tasks.editing.edits import Edits
from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.tasks.graph import signature
from keras_copy.tasks.text_graph import SOURCE
from keras_copy.text.restoring.restoration import to_strings
from serving.export.op_check import check_ops
from serving.export.saved_model import save_graph
from serving.runtime.prediction import read_provenance
from serving.runtime.session import SessionEngine

RULES = EditingRules(longest=20, usual=12)
NAMES = ["text", "score", "confidence", "declined", "cut", "truncated"]
NAMES += ["count", "tokens", "copied", "begin", "end"]


def search(segments, n_best):
    """Capitalises the first letter, and adds ! or as its second best !!. It doubts a 7, and its one
    token is the segment's last character."""
    segments = tf.repeat(segments, n_best)
    codes = tf.strings.unicode_decode(tf.strings.upper(segments), "UTF-8").to_tensor()
    length = tf.strings.length(segments, "UTF8_CHAR")
    rank, zeros = tf.range(tf.size(length)) % n_best, tf.zeros_like(length)
    spans = [(zeros, length), (zeros + 1, length), (zeros, zeros + 1), (zeros + 1, 2 + rank)]
    output = tf.pad(codes[:, :1], [[0, 0], [0, 2]], constant_values=ord("!"))
    last = length[:, None] - 1
    return {
        "own": Edits(
            *(tf.stack(x, 1) for x in spans),
            zeros + 2,
            output,
            tf.ones_like(output[:, :2], tf.float32),
        ),
        "score": -1 - tf.cast(rank, tf.float32),
        "evidence": tf.where(tf.strings.regex_full_match(segments, ".*7.*"), 0.1, 0.5),
        **dict.fromkeys(("cut", "truncated"), zeros > 0),
        "count": zeros + 1,
        "tokens": to_strings(tf.gather(codes, last, batch_dims=1)[..., None]),
        **{"copied": tf.ones_like(last, tf.float32), "begin": last, "end": last + 1},
        **{"source_count": zeros + 1, "source_begin": last, "source_end": last + 1},
    }


@pytest.fixture(scope="module")
def predict(tmp_path_factory):
    editor = Editor(RULES, search, tf.identity, Declining(None, 0.3, returns_source=True))
    folder = tmp_path_factory.mktemp("editor")
    graph = signature(SOURCE)(lambda source: editor(source, NAMES))
    save_graph(SimpleNamespace(weights=[]), {"provenance": graph}, folder)
    check_ops(folder)
    model = SessionEngine(folder)

    def predict(*texts):
        outputs = model.run("provenance", {"source": np.array([t.encode() for t in texts], object)})
        return [read_provenance({k: x[i] for k, x in outputs.items()}) for i in range(len(texts))]

    return predict


def test_segments_are_joined_with_spans_that_count_in_the_whole_text(predict):
    nothing, joined, blank = predict("", "\t😀 a\r\n\r\nb 7\n c\0d ", " \n")
    assert joined.text == "\t😀 a!\r\n\r\nb 7\n C\0d! "
    assert [(e.span, e.text) for e in joined.edits[1:]] == [
        ((4, 4), "!"),
        ((13, 14), "C"),
        ((16, 16), "!"),
    ]
    assert [(token.text, token.span) for token in joined.tokens] == [("A", (3, 4)), ("D", (15, 16))]
    assert (joined.score, joined.declined) == (-3, True)
    assert joined.confidence == pytest.approx(0.5 * 0.1 * 0.5)
    assert (nothing.text, nothing.edits, nothing.confidence, nothing.declined) == ("", (), 1, False)
    assert (blank.text, blank.tokens) == (" \n", ())
    assert predict() == []


def test_the_ends_of_a_cut_inside_a_sentence_are_not_edited(predict):
    (prediction,) = predict("one two three four five six seven")
    assert prediction.text == "One two three four five six seven!"


def test_more_segments_than_are_edited_at_once_stay_in_order(predict):
    lines = [f"x{'y' * (n % 9)}{n % 7}" for n in range(300)]
    first, second = predict("\n".join(lines), "z")
    assert first.text.split("\n") == [f"{line.capitalize()}!" for line in lines]
    assert second.text == "Z!"


def test_the_next_best_text_is_made_of_each_segments_next_best():
    outputs = Editor(RULES, search, tf.identity)(tf.constant(["a\nb", ""]), ["text", "score"], 2)
    assert outputs["text"].numpy().tolist()[:3] == [b"A!\nB!", b"A!!\nB!!", b""]
    assert outputs["score"].numpy().tolist() == [-2, -4, 0, -1e9]
