"""Text to text as one graph: tokenize, number, encode, search, locate, spell."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import tensorflow as tf

from keras_copy.data.features import SourceReader
from keras_copy.editing.checks import for_editing
from keras_copy.inference.batching import in_batches_of_text
from keras_copy.inference.declining import Declining
from keras_copy.inference.edit_margin import charge_for_edits, in_place
from keras_copy.inference.editor import Editor
from keras_copy.inference.edits import Edits, find_edits
from keras_copy.inference.evidence import Evidence, gather_evidence, weigh
from keras_copy.inference.rules import Rules
from keras_copy.inference.searching import Encoded, copies_spans, set_up_search
from keras_copy.models.overrides import with_optional
from keras_copy.models.text_model import TextModel
from keras_copy.ops.indexing import pick
from keras_copy.ops.loops import IN_ARRAYS, IN_BUFFERS, IN_PLACE, Stacking
from keras_copy.ops.optimising import unoptimised
from keras_copy.ops.tensors import Tensor, is_possible
from keras_copy.search.narrowing import Setup, search_narrowing, search_together, take_rows
from keras_copy.search.state import Hypotheses
from keras_copy.settings import DecodeSettings
from keras_copy.structure.structure import Structure
from keras_copy.text.choices import Choices
from keras_copy.text.lexicon import Case
from keras_copy.text.restoration import Restored, restore, to_text
from keras_copy.text.splitting import split_tokens
from keras_copy.text.tokenizer import (
    Splitter,
    Text,
    Tokens,
    decode_text,
    tokenize,
)
from keras_copy.text.vocabulary import END
from keras_copy.text.whole_words import WholeWords, align_words
from keras_copy.text.words import to_strings


class Decoded(NamedTuple):
    """The `n_best` outputs of each source, as consecutive rows: [batch * n_best, steps]."""

    restored: Restored
    score: Tensor  # [rows]; IMPOSSIBLE where there is no output, as for an empty source
    copied: Tensor
    begin: Tensor  # code points of the input, or -1 unless the token was more copied than generated
    end: Tensor
    attention: Tensor  # [rows, steps, source tokens]
    pointing: Tensor  # the same shape: the probability of copying each source token
    source: Tokens
    cut: Tensor  # bool [rows]: it stopped at a length limit, where the model would have gone on
    evidence: Evidence  # for `Writer.confidence`
    edits: Edits | None = None  # an editing model's


class Runtime(NamedTuple):
    """The forms that loops take in a graph. Every runtime gives the same outputs."""

    stacking: Stacking
    search: Callable[[Setup, Encoded, Tensor, Tensor], Hypotheses]


BUILTIN_OPS = Runtime(IN_BUFFERS, search_together)
TFLITE_ONLY = Runtime(IN_PLACE, search_together)
ALL_OPS = Runtime(IN_ARRAYS, search_narrowing)


class Writer:
    """Runs a `TextModel` with the given search settings. Both exports are this graph."""

    def __init__(self, model: TextModel, decode: DecodeSettings | None = None) -> None:
        self.model, self.decode = model, decode or DecodeSettings()
        self.habits = model.habits
        if self.habits:
            self.decode = for_editing(self.decode)
        self.reader = SourceReader(model.vocabulary, model.text)
        self.window, self.lexicon = self.reader.window, self.reader.lexicon
        longest = model.vocabulary.longest_target or model.text.max_target_tokens
        whole_segment = self.habits.longest + 1 if self.habits else 0
        self.max_length = self.decode.max_length or max(
            longest + longest // 4 + 1, self.decode.min_length, whole_segment
        )
        generable = model.head.vocabulary_size
        self.structure = Structure.of(self.decode, self.lexicon, self.window, generable)
        if self.structure and not self.decode.max_length:
            self.max_length += self.structure.spare_words
        self._rules = Rules(self.lexicon, self.window, self.decode, self.structure)

    def predict(self, sources: Sequence[str]) -> list[str]:
        """The best output for each source, from the model's present weights."""
        return [text for text, _, _ in self.predict_with_confidence(sources)]

    @unoptimised()
    def predict_with_confidence(self, sources: Sequence[str]) -> list[tuple[str, float, bool]]:
        """The same, each with its confidence and whether it stopped at a length limit."""

        def run(batch: list[str]) -> Iterator[tuple[str, float, bool]]:
            texts, *rest = (x.numpy().tolist() for x in self._predict(to_strings(batch)))
            return zip([text.decode() for text in texts], *rest, strict=True)

        return list(in_batches_of_text(run, sources, self.window.characters))

    def write(
        self,
        text: Text,
        n_best: Tensor = 1,
        split: Splitter = split_tokens,
        runtime: Runtime = BUILTIN_OPS,
    ) -> Decoded:
        tokens = tokenize(text, self.window, split)
        ids = self.lexicon.number_source(tokens)
        encode = with_optional(self.model.encode, stacking=runtime.stacking)
        memory = encode(self.reader.features(tokens, ids))
        encoded = Encoded(tokens, ids, memory, self._rules.grounding(tokens, ids))
        setup = partial(set_up_search, self.model, self.decode, self._rules, self.max_length)
        found = runtime.search(setup, encoded, memory.source.mask[:, 0], n_best)
        if self.habits:
            found = charge_for_edits(self.model, self.decode, memory, found, runtime.stacking)
        rows = tf.range(tf.shape(tokens.keys)[0] * n_best) // n_best
        best = (tf.reshape(x[:, :n_best], [-1, *x.shape[2:]]) for x in found)
        limited = self._at_limit(encoded, found)
        if self.habits:  # With no room for the source, any output would drop some of it.
            limited |= tf.reduce_sum(tf.sign(ids.words), 1, keepdims=True) > self.max_length
        elif not self.decode.samples:  # A limit that stops the best beam lets a shorter one win.
            limited |= tf.reduce_any(limited, 1, keepdims=True)
        limited = tf.reshape(limited[:, :n_best], [-1])
        return self._finish(take_rows(encoded, rows), Hypotheses(*best), limited, runtime.stacking)

    def write_strings(self, sources: Tensor, n_best: Tensor = 1) -> Decoded:
        """`write` for string[batch], with all of TensorFlow's ops to draw on."""
        return self.write(decode_text(sources, self.window), n_best, runtime=ALL_OPS)

    def confidence(self, evidence: Evidence) -> Tensor:
        """float [rows]: the probability that each output is right."""
        return weigh(evidence, self.model.calibration)

    @property
    def declining(self) -> Declining:
        return Declining.of(self.decode, self.model.calibration, structured=bool(self.structure))

    def declines(self, score: Tensor, confidence: Tensor | None = None) -> Tensor:
        """Whether each score or confidence is too low to answer with."""
        return self.declining.declines(score, confidence)

    def answer(
        self, sources: Tensor, text: Tensor, score: Tensor, confidence: Tensor | None = None
    ) -> Tensor:
        """string[batch]: `text`, or the fallback where that is declined."""
        outputs = {"text": text, "score": score, "confidence": confidence, "count": 0}
        return self.declining(sources, outputs)["text"]

    @cached_property
    def _predict(self) -> Callable[[Tensor], tuple[Tensor, ...]]:
        def search(segments: Tensor, n_best: int) -> dict[str, Any]:
            decoded = self.write_strings(segments, n_best)
            return {x: getattr(decoded, x) for x in ("score", "evidence", "edits", "cut")}

        def predict(sources: Tensor) -> tuple[Tensor, ...]:
            if self.habits:
                editor = Editor(self.habits, search, self.confidence, self.declining)
                edited = editor(sources, ["text", "confidence", "cut"])
                return edited["text"], edited["confidence"], edited["cut"]
            decoded = self.write_strings(sources)
            confidence = self.confidence(decoded.evidence)
            text = self.answer(sources, to_text(decoded.restored), decoded.score, confidence)
            return text, confidence, decoded.cut

        strings = tf.TensorSpec([None], tf.string)
        return tf.function(predict, input_signature=[strings], autograph=False)

    def _at_limit(self, encoded: Encoded, found: Hypotheses) -> Tensor:
        """bool [batch, beams]: the hypotheses that had no room for some further word."""
        full = found.lengths >= self.max_length
        if limit := self._rules.character_limit(encoded.tokens, encoded.ids):
            spent = tf.reduce_sum(pick(limit.costs, found.words) * tf.sign(found.words), -1)
            longest = tf.reduce_max(pick(limit.costs, encoded.ids.words), 1, keepdims=True)
            full |= spent + longest > limit.limit
        return full

    def _finish(
        self, encoded: Encoded, found: Hypotheses, limited: Tensor, stacking: Stacking
    ) -> Decoded:
        """One teacher-forced pass over the outputs, which the search so need not carry along."""
        model, (tokens, ids, memory, grounding) = self.model, encoded
        steps = tf.maximum(tf.reduce_max(found.lengths), 0) + 1
        words = found.words[:, :steps]
        feeds, spans = found.feeds[:, :steps], copies_spans(model, self.decode)
        decode = with_optional(model.decode, stacking=stacking)
        readout, scores = decode(memory, words if spans else feeds)
        located = scores.pinned(-1 - feeds) if spans else scores
        positions, copied = model.head.locate(located, memory.source, words)
        copied = tf.where(positions >= 0, copied, 0.0)
        if self.habits:
            positions = in_place(words, positions, ids.words)
        inside, count = None, found.lengths
        if self.window.cuts_words:
            output = WholeWords.of(self.lexicon.continues(words, positions, tokens))
            source = WholeWords.of(tokens.continues)
            positions = align_words(words, output, ids.words, source, located.copy, positions)
        if grounding:
            positions, inside, count = grounding.align(words, count, positions, stacking)
        cases = tf.where(copied > 0.5, Case.SOURCE.value, Case.USUAL.value)
        spelling = gaps = copied_gaps = None
        if model.speller is not None:
            biased = spelling = model.speller(readout.output, words, positions, memory.inputs)
            if self.habits:
                biased = model.speller.favour_source(spelling, positions, self.decode.edit_margin)
            cases, gaps, copied_gaps = model.speller.choose(biased, positions, memory.inputs)
        choices = Choices(words, positions, cases, gaps, count, inside, copied_gaps)
        guards_words, most = self._rules.guards_words, self.decode.max_characters
        if self.structure:
            restored, positions, copied, closed = self.structure.restore(
                choices, copied, tokens, ids, stacking, guards_words
            )
            unfinished = closed & is_possible(found.scores)
        else:
            restored = restore(choices, tokens, ids, self.lexicon, self.window, most, guards_words)
            unfinished = False
        written = tf.cast(tf.range(steps) < restored.count[:, None], tf.float32)
        copied *= written
        begin, end = (
            tf.where(copied > 0.5, tokens.text.in_input(pick(x, tf.maximum(positions, 0))), -1)
            for x in (tokens.begin, tokens.end)
        )
        ending = pick(scores.generate[..., END], found.lengths[:, None])[:, 0]
        goes_on = tf.ones_like(limited) if self.habits else ending < math.log(0.5)
        cut = (limited & goes_on) | (restored.count < found.lengths) | unfinished
        evidence = gather_evidence(
            model, tokens, memory, scores, spelling, words=words, positions=positions, cut=cut
        )
        edits = None
        if self.habits:  # An output that is not whole would lose text, so the source stands.
            whole = is_possible(found.scores) & ~cut & ~tokens.truncated
            edits = find_edits(tokens, restored, self.window, self.habits, stacking).only(whole)
            restored = restored._replace(count=tf.where(whole, restored.count, 0))
        return Decoded(
            restored=restored,
            score=found.scores,
            copied=copied,
            begin=begin,
            end=end,
            attention=tf.exp(readout.attention) * written[..., None],
            pointing=tf.exp(located.copy) * written[..., None],
            source=tokens,
            cut=cut,
            evidence=evidence,
            edits=edits,
        )
