"""A text model's SavedModel signatures: string[batch] in, and only [batch, ...] tensors out."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import tensorflow as tf

from keras_copy.inference.keywords import find_keywords
from keras_copy.inference.writer import Writer
from keras_copy.ops.tensors import is_possible
from keras_copy.text.restoration import to_strings, to_text
from keras_copy.text.tokenizer import decode_text, tokenize
from serving.export.editing import edited_alternatives, edited_answer
from serving.runtime.metadata import metadata_json
from serving.runtime.prediction import MOST_KEYWORDS

SOURCE = tf.TensorSpec([None], tf.string, "source")
Outputs = dict[str, tf.Tensor]
Search = Callable[[tf.Tensor, int], Outputs]
"""From sources and `n_best` to all that is known of their outputs."""

_ALWAYS = ("text", "score", "confidence", "declined")
_PROVENANCE = ("truncated", "cut", "count", "tokens", "copied", "begin", "end")
_ATTENTION = ("attention", "pointing", "source_count", "source_begin", "source_end")


def signature(*specs: tf.TensorSpec) -> Callable[[Callable], Any]:
    """A decorator that makes a function of these inputs into a graph."""
    return tf.function(input_signature=specs, autograph=False)


def metadata_signature(metadata: Mapping[str, Any]) -> Any:
    return signature(SOURCE)(
        lambda source: {"json": tf.fill(tf.shape(source), metadata_json(metadata))}
    )


def search_graph(writer: Writer) -> Search:
    """The graph that all signatures call. It holds no calibration, so it can serve to fit one."""

    @signature(SOURCE, tf.TensorSpec([], tf.int32))
    def write(source: tf.Tensor, n_best: tf.Tensor) -> Outputs:
        # Traced so, a loop stays one op. Otherwise a server takes it apart into several ops for
        # each of its tensors, which load and run more slowly.
        with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            written = writer.write_strings(source, n_best)
        tokens = written.source
        return {
            "text": to_text(written.restored),
            "score": written.score,
            "evidence": written.evidence,
            "truncated": tokens.truncated,
            "cut": written.cut,
            "count": written.restored.count,
            "tokens": to_strings(written.restored.tokens),
            "copied": written.copied,
            "begin": written.begin,
            "end": written.end,
            "attention": written.attention,
            "pointing": written.pointing,
            "source_count": tf.reduce_sum(tf.cast(tokens.end > 0, tf.int32), 1),
            "source_begin": tokens.text.in_input(tokens.begin),
            "source_end": tokens.text.in_input(tokens.end),
        } | ({"edits": written.edits} if writer.habits else {})

    # Saving would trace a polymorphic function again.
    traced = cache(write.get_concrete_function)
    return lambda source, n_best: traced()(source, tf.constant(n_best))


def text_signatures(
    writer: Writer, metadata: Mapping[str, Any], search: Search | None = None
) -> dict[str, Any]:
    """Each keeps only what its outputs need of `search`, which is `writer`'s `search_graph`."""
    beams, write = writer.decode.beam, search or search_graph(writer)

    def answer(source: tf.Tensor, *names: str) -> Outputs:
        if writer.habits:
            return edited_answer(writer, write, source, (*_ALWAYS, *names))
        outputs = write(source, 1)
        outputs["confidence"] = writer.confidence(outputs["evidence"])
        outputs = writer.declining(source, outputs)
        return {name: x for name, x in outputs.items() if name in (*_ALWAYS, *names)}

    @signature(SOURCE)
    def best(source: tf.Tensor) -> Outputs:
        return answer(source)

    @signature(SOURCE)
    def provenance(source: tf.Tensor) -> Outputs:
        return answer(source, *_PROVENANCE)

    @signature(SOURCE)
    def attention(source: tf.Tensor) -> Outputs:
        return answer(source, *_PROVENANCE, *_ATTENTION)

    @signature(SOURCE)
    def alternatives(source: tf.Tensor) -> Outputs:
        if writer.habits:
            return edited_alternatives(writer, write, source)
        outputs = write(source, beams)
        texts, scores = (tf.reshape(outputs[name], [-1, beams]) for name in ("text", "score"))
        count = tf.reduce_sum(tf.cast(is_possible(scores), tf.int32), 1)
        confidence = writer.confidence(outputs["evidence"])[::beams]  # of the best
        return {"texts": texts, "scores": scores, "count": count, "confidence": confidence}

    @signature(SOURCE)
    def keywords(source: tf.Tensor) -> Outputs:
        outputs = write(source, beams)
        tokens = tokenize(decode_text(source, writer.window), writer.window)
        by_beam = [-1, beams, tf.shape(tokens.keys)[1]]
        copied = tf.reduce_mean(tf.reshape(tf.reduce_sum(outputs["pointing"], 1), by_beam), 1)
        found = find_keywords(writer, tokens, copied, MOST_KEYWORDS)._asdict()
        return {"phrases": to_strings(found.pop("codes")), **found}

    finds_phrases = writer.model.head.copies and writer.window.unit != "characters"
    finds_phrases &= not writer.habits
    return ({"keywords": keywords} if finds_phrases else {}) | {
        "serving_default": best,
        "provenance": provenance,
        "attention": attention,
        "alternatives": alternatives,
        "about": metadata_signature(metadata),
    }
