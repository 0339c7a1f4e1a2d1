"""Text to text by the search: tokenize, number, encode, search, locate, spell and restore."""

import math
from functools import partial
from typing import Any

import tensorflow as tf

from keras_copy.layers.speller import Spelling
from keras_copy.ops.indexing import pick
from keras_copy.ops.loops import Accumulator
from keras_copy.ops.tensors import Tensor, is_possible
from keras_copy.search.beam import BeamSearch, Step
from keras_copy.search.constraints import Constraint
from keras_copy.search.narrowing import take_rows
from keras_copy.search.set_up import DecodeConstraints
from keras_copy.search.state import Hypotheses
from keras_copy.settings import LONGEST_TOKEN, DecodeSettings
from keras_copy.tasks.decoded import TENSORFLOW, Decoded, Runtime
from keras_copy.tasks.free_text.batch import batch_signature
from keras_copy.tasks.free_text.evidence import gather_evidence
from keras_copy.tasks.free_text.keywords import keywords_signature
from keras_copy.tasks.free_text.locating import Located, keep_together
from keras_copy.tasks.free_text.searching import Encoded, set_up_search
from keras_copy.tasks.text_graph import TextGraph
from keras_copy.tasks.text_task import TextTask
from keras_copy.text.restoring.choices import Choices, Material
from keras_copy.text.restoring.restoration import Restored, restore
from keras_copy.text.tokens.tokenizer import Text, tokenize
from keras_copy.text.vocabulary.ids import END
from keras_copy.text.vocabulary.lexicon import Case


class SearchGraph(TextGraph):
    """The methods below `write` are its steps, in order. Another task overrides some of them."""

    margin: Tensor = 0.0
    """See `BeamSearch`."""
    finds_keywords = True
    flags_long_gaps = True
    has_batch = True
    """Whether its TFLite file has that signature."""

    def __init__(self, task: TextTask, model: Any, decode: DecodeSettings) -> None:
        super().__init__(task, model, decode)
        longest = model.vocabulary.targets.longest or model.text.max_target_tokens
        self.max_length = decode.max_length or max(longest + longest // 4 + 1, decode.min_length)
        self.given = DecodeConstraints(self.lexicon, self.tokenizer, decode)

    @property
    def max_characters(self) -> int:
        # A lossless step can write a long gap as well as a long token.
        widest = 2 * LONGEST_TOKEN if self.tokenizer.lossless else self.tokenizer.token_length + 1
        return self.decode.max_characters or self.max_length * widest

    def signatures(self) -> dict[str, Any]:
        has_phrases = self.model.head.copies and self.tokenizer.unit != "characters"
        own = {"keywords": keywords_signature(self)} if has_phrases and self.finds_keywords else {}
        return own | super().signatures()

    def device_signatures(self) -> dict[str, Any]:
        own = {"batch": batch_signature(self)} if self.has_batch else {}
        return super().device_signatures() | own

    @property
    def chooses_beam(self) -> bool:
        return self.decode.beam is None and not self.decode.samples

    def write(
        self, text: Text, n_best: Tensor = 1, runtime: Runtime = TENSORFLOW, greedy: Tensor = False
    ) -> Decoded:
        tokens = tokenize(text, self.tokenizer._replace(room=runtime.source_room))
        ids = self.lexicon.number_source(tokens)
        memory = self.model.encode(self.reader.features(tokens, ids), False, runtime.accumulator)
        encoded = Encoded(tokens, ids, memory, self.given.grounding(tokens, ids))
        found = self.search(encoded, n_best, runtime, greedy)
        found, limited = self.rank(encoded, found, runtime.accumulator)
        *best, limited = (tf.reshape(x[:, :n_best], [-1, *x.shape[2:]]) for x in (*found, limited))
        if tf.is_tensor(n_best) or n_best > 1:
            encoded = take_rows(encoded, tf.range(tf.shape(tokens.keys)[0] * n_best) // n_best)
        found = Hypotheses(*best).trimmed(runtime.output_room)
        return self.finish(encoded, found, limited, runtime.accumulator)

    def search(
        self, encoded: Encoded, n_best: Tensor, runtime: Runtime, greedy: Tensor
    ) -> Hypotheses:
        def of_width(beams: int) -> Hypotheses:
            active = encoded.memory.source.mask[:, 0]
            return runtime.search(partial(self._set_up, beams), encoded, active, n_best)

        beams = self.decode.beams
        if not tf.is_tensor(greedy):
            return of_width(1 if greedy else beams)
        return tf.cond(greedy, lambda: of_width(1).widened(beams), lambda: of_width(beams))

    def constraints(self, encoded: Encoded) -> list[Constraint]:
        return self.given.constraints(encoded.tokens, encoded.ids, encoded.grounding)

    def rank(
        self, encoded: Encoded, found: Hypotheses, accumulator: Accumulator
    ) -> tuple[Hypotheses, Tensor]:
        """The hypotheses, best first, and bool [batch, beams]: those that a limit held back."""
        limited = self.at_limit(encoded, found)
        if not self.decode.samples:  # A limit that stops the best beam lets a shorter one win.
            limited |= tf.reduce_any(limited, 1, keepdims=True)
        return found, limited

    def at_limit(self, encoded: Encoded, found: Hypotheses) -> Tensor:
        """bool [batch, beams]: the hypotheses that had no room for some further word."""
        full = found.lengths >= self.max_length
        if limit := self.given.character_limit(encoded.tokens, encoded.ids):
            spent = tf.reduce_sum(pick(limit.costs, found.words) * tf.sign(found.words), -1)
            longest = tf.reduce_max(pick(limit.costs, encoded.ids.words), 1, keepdims=True)
            full |= spent + longest > limit.limit
        return full

    def finish(
        self, encoded: Encoded, found: Hypotheses, limited: Tensor, accumulator: Accumulator
    ) -> Decoded:
        """From one hypothesis for each row to its text, and all that is told of it."""
        located = self.locate(encoded, found, accumulator)
        located = keep_together(located, encoded, self.lexicon, accumulator)
        choices, spelling = self._spell(encoded, located)
        restored, located, closed, is_valid = self.restore(choices, located, encoded, accumulator)
        cut = (limited & self.would_go_on(found, located)) | (restored.count < found.lengths)
        cut |= closed & is_possible(found.scores)
        tokens, steps = encoded.tokens, tf.range(tf.shape(located.words)[1])
        written = tf.cast(steps < restored.count[:, None], tf.float32)
        copied = located.copied * written
        if self.flags_long_gaps:
            cut |= tf.reduce_any(restored.shortened & (copied > 0.5), 1)
        evidence, doubts = gather_evidence(self.model, encoded, located, spelling, cut)
        decoded = Decoded(
            restored=restored,
            score=found.scores,
            copied=copied,
            begin=tf.where(copied > 0.5, tokens.text.in_input(restored.begin), -1),
            end=tf.where(copied > 0.5, tokens.text.in_input(restored.end), -1),
            attention=tf.exp(located.readout.attention) * written[..., None],
            pointing=tf.exp(located.scores.copy) * written[..., None],
            source=tokens,
            cut=cut,
            evidence=evidence,
            doubts=doubts,
        )
        return decoded if is_valid is None else decoded.only(is_valid)

    def locate(self, encoded: Encoded, found: Hypotheses, accumulator: Accumulator) -> Located:
        """By one teacher-forced pass."""
        words, steps = found.words, tf.reduce_max(found.lengths) + 1
        readout, scores = self.model.decode(encoded.memory, words, False, accumulator, steps)
        positions, copied = self.model.head.locate(scores, encoded.memory.source, words)
        copied = tf.where(positions >= 0, copied, 0.0)
        return Located(words, positions, copied, found.lengths, readout, scores)

    def favour(self, spelling: Spelling, located: Located) -> Spelling:
        """The logits that cases and gaps are chosen by."""
        return spelling

    def restore(
        self, choices: Choices, located: Located, encoded: Encoded, accumulator: Accumulator
    ) -> tuple[Restored, Located, Tensor, Tensor | None]:
        """The text and where its words are from. Then, as bool [rows], whether it had to be
        completed, and whether it is valid, if it can fail to be."""
        material = Material(encoded.tokens, encoded.ids, self.lexicon, self.tokenizer)
        restored = restore(choices, material, self.decode.max_characters, self.given.guards_words)
        return restored, located, False, None

    def would_go_on(self, found: Hypotheses, located: Located) -> Tensor:
        """bool [rows], for an output that is at a limit."""
        ending = pick(located.scores.generate[..., END], found.lengths[:, None])[:, 0]
        return ending < math.log(0.5)

    def _set_up(self, beams: int, encoded: Encoded) -> tuple[BeamSearch, Step, Any]:
        decode, constraints = self.decode, self.constraints(encoded)
        search = BeamSearch(
            beams, self.max_length, decode.length_penalty, constraints, margin=self.margin
        )
        least = self.given.least_log_probs(self.model.head.vocabulary_size)
        return set_up_search(self.model, decode, encoded, search, least)

    def _spell(self, encoded: Encoded, located: Located) -> tuple[Choices, Spelling | None]:
        words, positions, speller = located.words, located.positions, self.model.speller
        cases = tf.where(located.copied > 0.5, Case.SOURCE.value, Case.USUAL.value)
        spelling = gaps = copied_gaps = None
        if speller is not None:
            inputs = encoded.memory.inputs
            spelling = speller(located.readout.output, words, positions, inputs)
            cases, gaps, copied_gaps = speller.choose(
                self.favour(spelling, located), positions, inputs
            )
        choices = Choices(words, positions, cases, gaps, located.count, located.inside, copied_gaps)
        return choices._replace(copied=located.copied > 0.5), spelling
