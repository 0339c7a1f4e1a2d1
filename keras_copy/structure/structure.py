"""The schema or the pattern that is in force for one model under one set of settings."""

import json
from collections.abc import Sequence

import tensorflow as tf

from keras_copy.errors import InputError
from keras_copy.schema import Schema
from keras_copy.schema.grammar import Grammar
from keras_copy.search.constraints import BanWords, Constraint, MinLength
from keras_copy.settings import DecodeSettings
from keras_copy.structure.key_slots import KeySlots
from keras_copy.structure.phrase_words import PhraseWords
from keras_copy.structure.restoring import Restorer
from keras_copy.structure.rule import Checks, FollowGrammar
from keras_copy.structure.scanning import Scanner
from keras_copy.structure.stretches import Stretches
from keras_copy.structure.tables import Tables
from keras_copy.structure.word_automaton import word_automaton
from keras_copy.text.lexicon import Lexicon, SourceIds
from keras_copy.text.tokenizer import Tokens, Window
from keras_copy.text.vocabulary import BYTE_IDS, Vocabulary

_MOST_SPARE_WORDS = 256


def schema_in_force(decode: DecodeSettings, vocabulary: Vocabulary) -> Schema | None:
    """That of the settings, or else the one that the model was prepared with."""
    if decode.schema == "none" or decode.pattern:
        return None
    if decode.schema is not None:
        return Schema.of(decode.schema)
    return Schema.of(json.loads(vocabulary.schema)) if vocabulary.schema else None


class Structure:
    """A grammar, compiled for a model that generates the ids below `generable`."""

    def __init__(
        self,
        grammar: Grammar,
        lexicon: Lexicon,
        window: Window,
        generable: int,
        bans_unknown: bool = True,
    ) -> None:
        words = PhraseWords(lexicon.vocabulary, window, generable)
        tables = Tables(word_automaton(grammar, words, bans_unknown), len(lexicon.vocabulary))
        runs = [place.run for place in grammar.places if place.run]
        automata = list(dict.fromkeys(run.texts for run in runs if run.texts))
        scanner = Scanner(automata, lexicon, generable) if automata else None
        self._checks = Checks(tables, KeySlots(grammar, tables), scanner)
        forced = {word for state in tables.states.values() for word in state.choices}
        spelled_out = lexicon.vocabulary.lossless and not forced.isdisjoint(BYTE_IDS)
        self.spare_words = min(grammar.longest_closing, _MOST_SPARE_WORDS) if spelled_out else 0
        """Room beyond the training targets' length, for phrases that take a word for each byte."""
        self._backslash = words.token("\\", "\\")
        self.restore = Restorer(grammar, self._checks, automata, lexicon, window)

    @classmethod
    def of(
        cls, decode: DecodeSettings, lexicon: Lexicon, window: Window, generable: int
    ) -> "Structure | None":
        """None if neither a schema nor a pattern is in force."""
        if schema := schema_in_force(decode, lexicon.vocabulary):
            grammar = schema.grammar
        elif decode.pattern:
            grammar = Grammar.of_pattern(decode.pattern)
        else:
            return None
        if decode.max_characters:
            raise InputError(
                "decode.max_characters would cut what the model's schema requires. "
                "Leave it out, or set decode.schema=none."
            )
        if schema and window.unit == "spaces":
            raise InputError(
                "With text.unit=spaces, the marks of JSON are not words of their own. "
                "Train with the unit words, or set decode.schema=none."
            )
        return cls(grammar, lexicon, window, generable, decode.ban_unknown)

    def constraints(
        self, others: Sequence[Constraint], tokens: Tokens, ids: SourceIds
    ) -> list[Constraint]:
        """The grammar's rule, which takes charge of the `others`."""
        checks, stretches = self._checks, None
        symbols = checks.tables.symbols(ids)
        if checks.copies.any():
            stretches = Stretches.of(tokens, ids, self._backslash, tf.shape(symbols)[1])
        rule = FollowGrammar(
            checks,
            symbols,
            stretches,
            checks.scanner.scan(tokens, ids) if checks.scanner else None,
            # Its tables bar the special words themselves.
            [x for x in others if not isinstance(x, BanWords | MinLength)],
        )
        return [rule, *(x for x in others if isinstance(x, MinLength))]
