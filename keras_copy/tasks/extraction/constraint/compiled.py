"""A grammar, compiled for one model."""

from collections.abc import Sequence

import tensorflow as tf

from keras_copy.search.constraints import BanWords, Constraint, MinLength
from keras_copy.tasks.extraction.constraint.key_slots import KeySlots
from keras_copy.tasks.extraction.constraint.phrase_words import PhraseWords
from keras_copy.tasks.extraction.constraint.restoring import Restorer
from keras_copy.tasks.extraction.constraint.rule import Checks, FollowGrammar
from keras_copy.tasks.extraction.constraint.scanning import Scanner
from keras_copy.tasks.extraction.constraint.stretches import Stretches
from keras_copy.tasks.extraction.constraint.tables import Tables
from keras_copy.tasks.extraction.constraint.word_automaton import word_automaton
from keras_copy.tasks.extraction.schema.grammar import Grammar
from keras_copy.text.tokens.tokenizer import Tokenizer, Tokens
from keras_copy.text.vocabulary.ids import BYTE_IDS
from keras_copy.text.vocabulary.lexicon import Lexicon, SourceIds

_MOST_SPARE_WORDS = 256


class CompiledGrammar:
    """A grammar, compiled for a model that generates the ids below `generable`."""

    def __init__(
        self,
        grammar: Grammar,
        lexicon: Lexicon,
        tokenizer: Tokenizer,
        generable: int,
        bans_unknown: bool = True,
    ) -> None:
        words = PhraseWords(lexicon.vocabulary, tokenizer, generable)
        tables = Tables(word_automaton(grammar, words, bans_unknown), len(lexicon.vocabulary))
        blanks = [place.blank for place in grammar.places if place.blank]
        automata = list(dict.fromkeys(blank.texts for blank in blanks if blank.texts))
        scanner = Scanner(automata, lexicon, generable) if automata else None
        self._checks = Checks(tables, KeySlots(grammar, tables), scanner)
        forced = {word for state in tables.states.values() for word in state.choices}
        spelled_out = lexicon.vocabulary.lossless and not forced.isdisjoint(BYTE_IDS)
        self.spare_words = min(grammar.longest_closing, _MOST_SPARE_WORDS) if spelled_out else 0
        """Room beyond the training targets' length, for phrases that take a word for each byte."""
        self._backslash = words.token("\\", "\\")
        self.restore = Restorer(grammar, self._checks, automata, lexicon, tokenizer)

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
