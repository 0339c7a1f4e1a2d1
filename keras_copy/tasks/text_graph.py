"""What every graph from text to text shares: its signatures, its confidence, and declining."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_copy.confidence.declining import Declining
from keras_copy.confidence.weighing import Evidence, weigh
from keras_copy.data.features import SourceReader
from keras_copy.data.shards import Pair
from keras_copy.ops.indexing import pick
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, is_possible
from keras_copy.settings import LONGEST_TOKEN, DecodeSettings
from keras_copy.tasks.calibrating import FEWEST_FOR_BEAM, fit_on_dev
from keras_copy.tasks.decoded import TENSORFLOW, TFLITE, Decoded, Runtime
from keras_copy.tasks.fixed_shapes import as_rows, flags_as_numbers, padded_to, unpad
from keras_copy.tasks.graph import Graph, Outputs, signature
from keras_copy.tasks.text_task import TextTask
from keras_copy.text.restoring.restoration import to_strings, to_text
from keras_copy.text.tokens.tokenizer import Text, decode_text

SOURCE = tf.TensorSpec([None], tf.string, "source")
Write = Callable[[Tensor, int], Outputs]
"""`TextGraph.outputs`, or a trace of it."""

_AS_WRITTEN = ("score", "evidence", "cut", "copied", "begin", "end", "attention", "pointing", "own")
_ALWAYS = ("text", "score", "confidence", "declined", "truncated", "cut")
_PROVENANCE = (*_ALWAYS, "count", "tokens", "copied", "begin", "end")
_ATTENTION = (*_PROVENANCE, "attention", "pointing", "source_count", "source_begin", "source_end")


class TextGraph(Graph):
    """A subclass gives `write`, and the two limits of an output."""

    max_length: int
    """Its most tokens."""
    is_parsed = False
    """Whether a program parses the outputs, and so must never get the source in their place."""
    drops_repeats = True
    """Whether `alternatives` lists no text twice."""
    has_attention = True
    reads_with = SourceReader

    def __init__(self, task: TextTask, model: Any, decode: DecodeSettings) -> None:
        self.task, self.model, self.decode = task, model, decode
        self.reader = self.reads_with(model.vocabulary, model.text)
        self.tokenizer, self.lexicon = self.reader.tokenizer, self.reader.lexicon
        self._traces: dict[bool, Any] = {}

    @property
    def max_characters(self) -> int:
        raise NotImplementedError

    def write(
        self, text: Text, n_best: Tensor = 1, runtime: Runtime = TENSORFLOW, greedy: Tensor = False
    ) -> Decoded:
        """With `greedy`, which is a bool or a tensor of one, a search has one beam."""
        raise NotImplementedError

    @property
    def chooses_beam(self) -> bool:
        """Whether it is for the dev rows to decide if the best output needs a beam."""
        return False

    def is_greedy(self, n_best: int) -> bool:
        return n_best == 1 and self.chooses_beam and self.model.calibration.is_greedy

    def confidence(self, evidence: Evidence) -> Tensor:
        """float [rows]: the probability that each output is right."""
        return weigh(evidence, self.model.calibration)

    @property
    def declining(self) -> Declining:
        targets = self.task.targets
        is_parsed = self.is_parsed or targets.kind in ("json", "exact")
        needs_whole = (is_parsed or targets.are_exact) and not targets.of_cut_sources
        return Declining.of(self.decode, self.model.calibration, is_parsed, needs_whole)

    def calibrate(self, dev: Sequence[Pair], must_pass: Sequence[Pair] = ()) -> None:
        tries_greedy = self.chooses_beam and len(dev) >= FEWEST_FOR_BEAM
        write = self._trace(tries_greedy)
        self.model.calibration = fit_on_dev(self.task, write, dev, tries_greedy, must_pass)

    def describe(self) -> dict[str, Any]:
        vectors = self.model.vocabulary.vectors
        return {
            "task": "text",
            "task_name": self.task.name,
            "target_kind": self.task.targets.kind,
            "decode": self.decode.model_dump(mode="json"),
            "text": self.model.text.model_dump(mode="json"),
            "confidence": self.model.calibration.describe(self.declining.min_confidence),
            "greedy": self.is_greedy(1),
            "schema": None,
            "vectors": vectors
            and {x: getattr(vectors, x) for x in ("name", "revision", "licence")},
        }

    def outputs(self, source: Tensor, n_best: Tensor, greedy: Tensor = None) -> Outputs:
        """All that is known of the outputs for string[batch], but for their confidence."""
        greedy = self.is_greedy(n_best) if greedy is None else greedy
        written = self.write(decode_text(source, self.tokenizer), n_best, TENSORFLOW, greedy)
        tokens, restored = written.source, written.restored
        return {name: getattr(written, name) for name in _AS_WRITTEN} | {
            "text": to_text(restored),
            "count": restored.count,
            "tokens": to_strings(restored.tokens),
            "truncated": tokens.truncated,
            "source_count": tf.reduce_sum(tf.cast(tokens.end > 0, tf.int32), 1),
            "source_begin": tokens.text.in_input(tokens.begin),
            "source_end": tokens.text.in_input(tokens.end),
        }

    @property
    def traced(self) -> Write:
        """The graph that all signatures call."""
        write = self._trace(self.is_greedy(1))
        return lambda source, n_best: write(source, n_best, self.is_greedy(n_best))

    def _trace(self, may_be_greedy: bool) -> Callable[[Tensor, int, bool], Outputs]:
        """`outputs`. It holds no calibration, and so can fit one."""

        @signature(SOURCE, tf.TensorSpec([], tf.int32), tf.TensorSpec([], tf.bool))
        def write(source: Tensor, n_best: Tensor, greedy: Tensor) -> Outputs:
            # Traced so, a loop stays one op. Otherwise a server takes it apart into several ops for
            # each of its tensors, which load and run more slowly.
            with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
                return self.outputs(source, n_best, greedy if may_be_greedy else False)

        if not self._traces.keys() & {True, may_be_greedy}:
            # Saving would trace a polymorphic function again.
            self._traces[may_be_greedy] = write.get_concrete_function()
        concrete = self._traces[max(self._traces)]
        return lambda source, *options: concrete(source, *map(tf.constant, options))

    def answer(self, write: Write, source: Tensor, names: Collection[str]) -> Outputs:
        """Those outputs of each source's best text, or of its fallback."""
        outputs = write(source, 1)
        outputs = self.declining(
            source, outputs | {"confidence": self.confidence(outputs["evidence"])}
        )
        return {name: x for name, x in outputs.items() if name in names}

    def alternatives(self, write: Write, source: Tensor) -> Outputs:
        outputs = write(source, self.decode.beams)
        return self.by_beam(outputs, {"confidence": self.confidence(outputs["evidence"])})

    def by_beam(self, outputs: Outputs, of_the_best: Outputs) -> Outputs:
        """The outputs of `alternatives`, from some that are [batch * beam, ...]."""
        beams = self.decode.beams
        texts, scores = (tf.reshape(outputs[name], [-1, beams]) for name in ("text", "score"))
        texts, scores, count = self._listed(texts, scores)
        best = {name: x[::beams] for name, x in of_the_best.items()}
        return {"texts": texts, "scores": scores, "count": count, **best}

    def _listed(self, texts: Tensor, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Both [batch, beams, ...], with those that are no output moved to the end; and how many
        are left. Restoring can refuse a beam, or give two of them one text."""
        beams = scores.shape[1]
        if self.drops_repeats and not self.decode.samples:
            same = tf.equal(texts[:, :, None], texts[:, None])
            same = same if texts.dtype == tf.string else tf.reduce_all(same, 3)
            earlier = is_possible(scores)[:, None] & np.tri(beams, k=-1, dtype=bool)
            scores = tf.where(tf.reduce_any(same & earlier, 2), IMPOSSIBLE, scores)
        possible = tf.cast(is_possible(scores), tf.int32)
        order = tf.math.top_k(possible * beams - tf.range(beams), beams).indices
        return pick(texts, order), pick(scores, order), tf.reduce_sum(possible, 1)

    def signatures(self) -> dict[str, Any]:
        write = self.traced

        def giving(names: Collection[str]) -> Any:
            return signature(SOURCE)(lambda source: self.answer(write, source, names))

        return {
            "serving_default": giving(_ALWAYS),
            "provenance": giving(_PROVENANCE),
            **({"attention": giving(_ATTENTION)} if self.has_attention else {}),
            "alternatives": signature(SOURCE)(lambda source: self.alternatives(write, source)),
        }

    def numbers(self, written: Decoded) -> Outputs:
        """The outputs of a TFLite file that are one number or flag for each row."""
        return {
            "score": written.score,
            "confidence": self.confidence(written.evidence),
            "truncated": written.source.truncated,
            "cut": written.cut,
            "count": written.restored.count,
        }

    def device_answer(self, written: Decoded, source: Tensor) -> Outputs:
        """In fixed shapes, for the one row of code points `source`."""
        steps = self.max_length
        return {name: tf.reshape(x, [1]) for name, x in self.numbers(written).items()} | {
            "text": as_rows(written.restored.codes, 1, self.max_characters)[0],
            "tokens": padded_to(written.restored.tokens[0], [steps, LONGEST_TOKEN]),
            "copied": padded_to(written.copied[0], [steps]),
            "begin": padded_to(written.begin[0] + 1, [steps]) - 1,
            "end": padded_to(written.end[0] + 1, [steps]) - 1,
        }

    def device_alternatives(self, written: Decoded, source: Tensor) -> Outputs:
        texts = as_rows(written.restored.codes, self.decode.beams, self.max_characters)
        texts, scores, count = self._listed(
            texts[None], tf.reshape(written.score, [1, self.decode.beams])
        )
        return {
            "texts": texts[0],
            "scores": scores[0],
            "count": count,
            "confidence": tf.reshape(self.confidence(written.evidence)[:1], [1]),  # of the best
        }

    def device_signatures(self) -> dict[str, Any]:
        of_one_row = signature(tf.TensorSpec([self.tokenizer.characters], tf.int32, "source"))

        @of_one_row
        def best(source: Tensor) -> Outputs:
            written = self.write(unpad(source), 1, TFLITE, self.is_greedy(1))
            return flags_as_numbers(self.declining(source, self.device_answer(written, source)))

        @of_one_row
        def alternatives(source: Tensor) -> Outputs:
            return self.device_alternatives(
                self.write(unpad(source), self.decode.beams, TFLITE), source
            )

        return {"serving_default": best, "alternatives": alternatives}
