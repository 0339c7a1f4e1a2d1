"""From the words of a search under a grammar to valid text."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import compact, pick
from keras_copy.ops.loops import Accumulator
from keras_copy.ops.tensors import Tensor, ahead, before, matches, shift
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.tasks.extraction.constraint.closing import Closing
from keras_copy.tasks.extraction.constraint.respelling import Respeller
from keras_copy.tasks.extraction.constraint.rule import Checks
from keras_copy.tasks.extraction.constraint.stretches import align, source_gaps
from keras_copy.tasks.extraction.constraint.tables import TextPool
from keras_copy.tasks.extraction.constraint.word_automaton import Edge, Role
from keras_copy.tasks.extraction.schema.automata import Automaton
from keras_copy.tasks.extraction.schema.grammar import LONGEST_ESCAPE, Grammar
from keras_copy.tasks.extraction.schema.json_text import escape, escape_controls
from keras_copy.text.restoring.choices import Choices, Material
from keras_copy.text.restoring.restoration import Restored, mend_numbers, spell_and_space
from keras_copy.text.tokens.number_codes import is_in
from keras_copy.text.tokens.tokenizer import Tokenizer, Tokens
from keras_copy.text.vocabulary.lexicon import Case, Lexicon, SourceIds

_ASCII = 0x80


class Structured(NamedTuple):
    """An output under a grammar."""

    restored: Restored
    positions: Tensor  # as in `Choices`
    copied: Tensor  # float [batch, steps]
    closed: Tensor  # bool [batch]: text was added to complete it
    is_valid: Tensor  # bool [batch]: no value was made up, and each fits its place


class _Steps(NamedTuple):
    """What each word does: int32 [batch, steps], or as a table [edges]."""

    role: Tensor
    phrase: Tensor  # the numbers of its text, and of that text as a token
    token: Tensor
    copied: Tensor
    unquoted: Tensor
    scanned: Tensor
    strict: Tensor  # an escape here is never a backslash itself
    begins: Tensor  # the state in which the next word would begin a pattern


class Restorer:
    """The grammar spells its phrases, and the model its blanks as far as the grammar lets it."""

    def __init__(
        self,
        grammar: Grammar,
        checks: Checks,
        automata: list[Automaton],
        lexicon: Lexicon,
        tokenizer: Tokenizer,
    ) -> None:
        self._grammar, self._checks = grammar, checks
        self._lexicon, self._tokenizer = lexicon, tokenizer
        tables = self._tables = checks.tables
        self._closing = Closing(grammar, tables, checks.slots)
        self._respeller = Respeller(automata) if automata else None
        self._first, begins = tables.beginnings(self._respeller.starts if self._respeller else {})
        self._in_pattern = tables.of_states(lambda x: bool(x.blank and x.blank.texts))
        endings = ["", *(text for automaton in automata for text in automaton.endings[1:])]
        endings = list(map(escape, endings)) if grammar.is_json else endings
        self._endings = np.array(list(map(self._closing.texts.add, endings)), np.int32)
        self._phrases = TextPool()

        def text(edge: Edge) -> str:
            return escape_controls(edge.phrase.text)

        columns = _Steps(
            role=checks.roles,
            phrase=tables.of_edges(lambda edge: self._phrases.add(text(edge))),
            token=tables.of_edges(lambda edge: self._phrases.add(text(edge).strip(" "))),
            copied=tables.of_edges(lambda edge: edge.is_copied and edge.role >= Role.TEXT),
            unquoted=tables.of_edges(lambda edge: edge.is_unquoted),
            scanned=checks.scans,
            strict=tables.of_edges(lambda edge: edge.is_copied or edge.has_pattern),
            begins=begins,
        )
        # Most edges are alike in all of these.
        self._kinds, kind_of = np.unique(np.stack(columns, 1), axis=0, return_inverse=True)
        self._kind_of = kind_of.astype(np.int32)

    def most_characters(self, steps: int) -> int:
        blank = 2 * LONGEST_TOKEN * (LONGEST_ESCAPE if self._grammar.is_json else 1)
        return steps * max(blank, self._phrases.longest) + self._grammar.longest_closing

    def __call__(
        self,
        choices: Choices,
        copied: Tensor,
        tokens: Tokens,
        ids: SourceIds,
        accumulator: Accumulator,
        guards_words: bool,
    ) -> Structured:
        edges = self._tables.replay(choices.words, ids, accumulator)
        edges = tf.where(tf.range(tf.shape(edges)[1]) < choices.count[:, None], edges, 0)
        kinds = tf.gather(self._kinds, tf.gather(self._kind_of, edges))
        steps = _Steps(*tf.unstack(kinds, len(_Steps._fields), -1))
        is_escaped = tf.equal(steps.role, Role.ESCAPED.value)
        escapes = tf.equal(steps.role, Role.ESCAPE.value) & (
            (steps.strict > 0) | tf.equal(ahead(steps.role, 1), Role.ESCAPED.value)
        )
        in_text = (steps.role >= Role.ESCAPE.value) & ~escapes
        copied = tf.where(escapes, 0.0, copied)
        if choices.gaps is not None:
            gaps = tf.where(is_escaped, shift(choices.gaps, 1, 1), choices.gaps)
            choices = choices._replace(gaps=gaps)
        if choices.inside is not None:
            choices = choices._replace(inside=choices.inside & (steps.scanned < 1))
        copied = tf.where(steps.copied > 0, 1.0, copied)
        if self._grammar.is_json:
            choices = _from_source(choices, steps, copied > 0.5, tokens, ids)
        unquoted = (steps.unquoted > 0) & self._grammar.is_json
        choices = choices._replace(
            copied=copied > 0.5, unquoted=unquoted, patterned=(steps.scanned > 0) & ~unquoted
        )

        material = Material(tokens, ids, self._lexicon, self._tokenizer)
        spelled = spell_and_space(choices, material, guards_words, bool(self._respeller))
        gaps, codes = spelled.gaps, tf.where(in_text[..., None], spelled.codes, 0)
        if self._checks.copies.any():
            own = source_gaps(tokens, tf.maximum(choices.positions, 0))
            gaps = tf.pad(gaps, [[0, 0], [0, 0], [0, LONGEST_TOKEN - gaps.shape[2]]])
            gaps = tf.where(steps.copied[..., None] > 0, own, gaps)
        follows_text = tf.where(is_escaped, before(before(in_text)), before(in_text))
        gaps = tf.where((in_text & follows_text)[..., None], gaps, 0)
        shortened = spelled.shortened & in_text & follows_text
        spelled = spelled._replace(gaps=gaps, codes=codes, shortened=shortened)
        spelled = mend_numbers(spelled, choices, material)
        codes = tf.concat([spelled.gaps, spelled.codes], -1)
        is_valid = ~tf.reduce_any(spelled.shortened & (unquoted | (steps.copied > 0)), 1)

        after = tf.pad(edges, [[0, 0], [1, 0]])
        last = pick(after, choices.count)
        state = tf.where(last > 0, tf.gather(self._tables.targets, last), self._tables.start)
        ending = tf.zeros_like(state)
        if self._respeller:
            scanned = steps.scanned > 0
            codes, matched, fits = self._respeller(
                codes, scanned, steps.begins, self._first, accumulator
            )
            is_valid &= fits
            ending = tf.gather(self._endings, matched * tf.gather(self._in_pattern, state))
        slots = self._checks.slots.after_all(tf.gather(self._checks.changes, edges))
        closing = self._closing(state, slots, ending)
        ends_in_text = pick(tf.pad(tf.cast(in_text, tf.int32), [[0, 0], [1, 0]]), choices.count)
        is_valid &= ~self._supplies_a_value(closing, ends_in_text) & (tokens.end[:, 0] > 0)
        return Structured(
            Restored(*self._join(codes, steps, escapes, closing, choices.count), *spelled[2:]),
            choices.positions,
            copied,
            closed=closing[:, 0] > 0,
            is_valid=is_valid,
        )

    def _supplies_a_value(self, closing: Tensor, ends_in_text: Tensor) -> Tensor:
        """Whether a closing does more than end a string that has begun, and shut brackets."""
        if not self._grammar.is_json:
            return closing[:, 0] > 0
        others = tf.reduce_any(~is_in(closing, '"}]\0'), 1)
        return others | (tf.reduce_sum(tf.cast(is_in(closing, '"'), tf.int32), 1) > ends_in_text)

    def _join(
        self, codes: Tensor, steps: _Steps, escapes: Tensor, closing: Tensor, count: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        tokens = codes[..., -LONGEST_TOKEN:]
        if self._grammar.is_json:
            first = np.eye(1, LONGEST_TOKEN, dtype=np.int32)[0]
            tokens += self._phrases.spell(steps.token, tf.range(LONGEST_TOKEN))
            tokens += tf.where(escapes[..., None], ord("\\") * first, 0)
            phrases = self._phrases.spell(steps.phrase, tf.range(self._phrases.longest))
            codes = _escape(_flat(tf.concat([-phrases, codes], -1)))
        return tf.concat([_flat(codes), closing], 1)[:, None], count, tokens


def _from_source(
    choices: Choices, steps: _Steps, copied: Tensor, tokens: Tokens, ids: SourceIds
) -> Choices:
    """`choices` with each copied value at one place of the source, and at a place of its own if
    there is one. A value that must be copied has its case from there."""
    held, in_value = steps.copied > 0, steps.role >= Role.ESCAPE.value
    value = tf.cumsum(tf.cast(steps.role < Role.ESCAPE.value, tf.int32), 1)
    together = matches(value, value) & in_value[:, None] & in_value[..., None]
    is_copy = ~tf.reduce_any(together & ~copied[:, None], 2)
    positions, is_there = align(
        choices.words,
        choices.positions,
        tokens,
        ids,
        same_value=tf.cast(together & (is_copy[..., None] | held[:, None]), tf.float32),
        unspaced=steps.unquoted > 0,
    )
    return choices._replace(
        positions=tf.where(held | (in_value & is_copy & is_there), positions, choices.positions),
        cases=tf.where(held, Case.SOURCE.value, choices.cases),
    )


def _flat(codes: Tensor) -> Tensor:
    shape = tf.shape(codes)
    return tf.reshape(codes, [shape[0], shape[1] * shape[2]])


def _escape(codes: Tensor) -> Tensor:
    """[batch, characters, LONGEST_ESCAPE]: `codes` [batch, n] as the inside of a JSON string, but
    for those that are negated, which stand as they are."""
    table = np.zeros((_ASCII + 1, LONGEST_ESCAPE), np.int32)
    for code in range(1, _ASCII):
        escaped = list(map(ord, escape(chr(code))))
        table[code, : len(escaped)] = escaped
        table[code, 0] -= code
    codes = compact(codes, tf.not_equal(codes, 0))
    first = tf.maximum(codes, -codes)[..., None] * np.eye(1, LONGEST_ESCAPE, dtype=np.int32)[0]
    return first + tf.gather(table, tf.clip_by_value(codes, 0, _ASCII))
