"""Text to JSON by the tagger: tokenize, encode, find the calls, fill their slots, and write."""

from collections.abc import Collection
from typing import Any, NamedTuple, Self

import tensorflow as tf

from keras_copy.confidence.weighing import Evidence, rarity, with_source
from keras_copy.ops.indexing import pick, place
from keras_copy.ops.loops import Accumulator
from keras_copy.ops.tensors import Tensor
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.decoded import TENSORFLOW, Decoded, Runtime
from keras_copy.tasks.extraction.last_checks import keeps_remarks
from keras_copy.tasks.extraction.schema.schema import load_schema
from keras_copy.tasks.extraction.tagger.alternatives import Rivals
from keras_copy.tasks.extraction.tagger.decoding import span_log_probs
from keras_copy.tasks.extraction.tagger.features import TagReader
from keras_copy.tasks.extraction.tagger.rules import Rules
from keras_copy.tasks.extraction.tagger.spans import Pool
from keras_copy.tasks.extraction.tagger.tagging import Tagged, tag
from keras_copy.tasks.extraction.tagger.writing import JsonWriter
from keras_copy.tasks.fixed_shapes import padded_to
from keras_copy.tasks.graph import Outputs
from keras_copy.tasks.text_graph import TextGraph, Write
from keras_copy.tasks.text_task import TextTask
from keras_copy.text.tokens.tokenizer import Text, Tokens, tokenize

_LEAST_DOUBT, _MOST_DOUBT = 1e-4, 30.0  # as negative log-probabilities


class Fields(NamedTuple):
    """[rows, fields]: each string, number, boolean and null of an output, in its order."""

    count: Tensor  # [rows]
    begin: Tensor  # code points of the input, or -1 if it was not copied
    end: Tensor
    log_prob: Tensor


class _Items(NamedTuple):
    """[rows, 1 + items]: what `Fields` has, for no item and then for each of `JsonWriter`'s."""

    begin: Tensor
    end: Tensor
    log_prob: Tensor

    @classmethod
    def of(cls, tagged: Tagged, tokens: Tokens) -> Self:
        source, reading = tagged.source, tagged.reading

        def joined(of_slots: Tensor, of_spans: Tensor) -> Tensor:
            values = source.by_row(tf.concat([of_slots, of_spans], 1))
            return tf.pad(values, [[0, 0], [1, 0]], constant_values=-1)

        pool = Pool(None, *map(tokens.text.in_input, (tokens.begin, tokens.end)))
        nowhere = tf.zeros_like(reading.filling.text) - 1
        begin, end = (joined(nowhere, x) for x in source.stretch(pool, tagged.spans, 0))
        of_spans = span_log_probs(tagged.question.sweeps, reading.path, tagged.spans)
        return cls(begin, end, joined(reading.of_options, of_spans) + tagged.of_kinds[:, None])

    def at(self, items: Tensor) -> list[Tensor]:
        return [pick(values, items + 1) for values in self]


class TaggerGraph(TextGraph):
    """Every output fits `schema`, which is JSON. Its `Fields` are `Decoded.own`."""

    is_parsed = True
    has_attention = False
    reads_with = TagReader
    reader: TagReader

    def __init__(self, task: TextTask, model: Any, decode: DecodeSettings, schema: str) -> None:
        super().__init__(task, model, decode)
        self._schema, self.rules = load_schema(schema), Rules(model.layout, schema)
        self._writer = JsonWriter(self.rules)
        self._of_a_call = max(
            sum(len(x.path[-1]) + max(map(len, x.options)) + 10 for x in kind.slots[1:]) + 64
            for kind in model.layout.kinds
        )
        # Past these two an output is declined. No model that has learned its task comes near.
        self.max_length = 2 * self.tokenizer.tokens + self._of_a_call // 8

    @property
    def max_characters(self) -> int:
        return 2 * self.tokenizer.characters + 8 * self._of_a_call

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"schema": self._schema.document}

    def write(
        self, text: Text, n_best: Tensor = 1, runtime: Runtime = TENSORFLOW, greedy: Tensor = False
    ) -> Decoded:
        tokens = tokenize(text, self.tokenizer)
        if isinstance(n_best, int) and n_best == 1:
            return self._read(tokens, None, runtime.accumulator)
        rivals = Rivals(tf.shape(tokens.keys)[0], n_best)
        return rivals.best(self._read(rivals.repeated(tokens), rivals, runtime.accumulator))

    def _read(self, tokens: Tokens, rivals: Rivals | None, accumulator: Accumulator) -> Decoded:
        inputs = self.reader.read(tokens)
        tagged = tag(self.model, self.rules, tokens, inputs, rivals, accumulator)
        pool, filling = Pool.escaped(tokens).then(tagged.numbers), tagged.reading.filling
        restored, origins, leaves = self._writer(
            filling, tagged.spans, tagged.question.rules, tagged.source, pool
        )
        items = _Items.of(tagged, tokens)
        fields = Fields(tf.reduce_sum(tf.sign(leaves + 1), 1), *items.at(leaves))
        cut = tf.maximum(restored.count, fields.count) > self.max_length
        cut |= tf.reduce_sum(tf.sign(restored.codes), [1, 2]) > self.max_characters
        kept = tagged.is_valid & ~cut & keeps_remarks(restored.codes, self._schema.remarks)
        evidence = self._evidence(tagged, fields, inputs["source_words"], tokens.truncated)
        begin, end, _ = items.at(origins)
        return Decoded(
            restored=restored,
            score=tagged.log_prob,
            copied=tf.cast(begin >= 0, tf.float32),
            begin=begin,
            end=end,
            source=tokens,
            cut=cut,
            evidence=evidence,
            own=fields,
        ).only(kept)

    def _evidence(
        self, tagged: Tagged, fields: Fields, words: Tensor, truncated: Tensor
    ) -> Evidence:
        source, labels = tagged.source, tagged.reading.path.labels
        at = tf.minimum(source.first + tf.range(tf.shape(labels)[1]), source.width - 1)
        in_value = place(source.by_row(labels), source.by_row(at), source.width) > 0
        signals = {
            "reading": _log_odds(tagged.log_prob),
            "kinds": _log_odds(tagged.of_kinds),
            "length": tf.math.log(tf.cast(fields.count + 1, tf.float32)),
            # Values are often new words. It is those around them that tell unrelated input.
            "wording": rarity(self.model.vocabulary, tf.where(in_value, 0, words)),
        }
        return with_source(signals, self.model.vocabulary, words, truncated)

    def answer(self, write: Write, source: Tensor, names: Collection[str]) -> Outputs:
        outputs = super().answer(write, source, (*names, "own", "evidence"))
        fields, evidence = outputs.pop("own"), outputs.pop("evidence")
        own = self._field_outputs(fields, evidence, outputs["declined"]) if "count" in names else {}
        return outputs | own

    def device_answer(self, written: Decoded, source: Tensor) -> Outputs:
        outputs = super().device_answer(written, source)
        declined = self.declining.declines(outputs)
        own = self._field_outputs(written.own, written.evidence, declined)
        count = tf.reshape(own.pop("field_count"), [1])
        return (
            outputs
            | {"field_count": count}
            | {k: padded_to(x[0], [self.max_length]) for k, x in own.items()}
        )

    def _field_outputs(self, fields: Fields, evidence: Evidence, declined: Tensor) -> Outputs:
        """A field has the confidence that its output would have if nothing else were in doubt."""
        zeros = tf.zeros_like(fields.log_prob)

        def for_each(values: Tensor) -> Tensor:
            return tf.reshape(values[:, None] + zeros, [-1])

        alone = {"reading": tf.reshape(_log_odds(fields.log_prob), [-1])}
        signals = {name: for_each(x) for name, x in evidence.signals.items()} | alone
        confidence = self.confidence(Evidence(signals, for_each(evidence.present)))
        count = tf.where(declined, 0, fields.count)
        listed = tf.range(tf.shape(zeros)[1]) < count[:, None]
        return {
            "field_count": count,
            "field_begin": tf.where(listed, fields.begin, 0),
            "field_end": tf.where(listed, fields.end, 0),
            "field_confidence": tf.where(listed, tf.reshape(confidence, tf.shape(zeros)), 0.0),
        }


def _log_odds(log_probs: Tensor) -> Tensor:
    return -tf.math.log(tf.exp(tf.clip_by_value(-log_probs, _LEAST_DOUBT, _MOST_DOUBT)) - 1)
