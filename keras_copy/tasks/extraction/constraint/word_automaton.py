"""A grammar as a deterministic automaton over one model's words."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from os.path import commonprefix
from typing import Any, NamedTuple

from keras_copy.tasks.extraction.constraint.phrase_words import PhraseWords, Token, Word
from keras_copy.tasks.extraction.schema.automata import Automaton
from keras_copy.tasks.extraction.schema.grammar import Blank, Grammar, Phrase
from keras_copy.text.vocabulary.ids import END, PAD, START, UNK

ANY_OTHER = None
"""Stands for every word that has no edge of its own in a state."""


class Role(IntEnum):
    """What a word does. From TEXT on, the model's own spelling of it is written."""

    NONE = 0
    PHRASE = 1
    LEAVE = 2  # a word of a phrase that ends a blank
    ESCAPE = 3  # the backslash before an ESCAPED word
    TEXT = 4
    ESCAPED = 5


class Edge(NamedTuple):
    target: Hashable
    role: Role
    phrase: Phrase = Phrase("", 0)
    """The text that it writes, and what it asks of the key slots and does to them."""
    blank: Blank | None = None
    """The blank that the word is in, or ends."""

    @property
    def is_copied(self) -> bool:
        """Whether the word must go on with a stretch of the source."""
        return self.role >= Role.ESCAPE and bool(self.blank and self.blank.copied)

    @property
    def has_pattern(self) -> bool:
        return bool(self.blank and self.blank.texts)

    @property
    def is_unquoted(self) -> bool:
        return bool(self.blank and not self.blank.quoted)


@dataclass
class State:
    edges: dict[Word | None, Edge | None] = field(default_factory=dict)
    """A word whose edge is None is refused."""
    choices: list[int] = field(default_factory=list)
    """A word for each way on, if all of them are phrases. Where one is left, it is forced."""
    is_settled: bool = False
    """Whether there is one way on, and the key slots cannot bar it."""
    closings: Sequence[Phrase] | int = 0
    """The first of these that is allowed closes the output. A number is a place, for its own."""
    blank: Blank | None = None
    """The blank that is open."""
    begins: Automaton | None = None
    """The texts of a blank that the next word may be the first of."""


class _Reading(NamedTuple):
    """How far the words so far go into one phrase."""

    phrase: Phrase
    token: int = 0
    stand_in: int = 0


class _InPhrase(NamedTuple):
    readings: tuple[_Reading, ...]
    written: int  # characters


class _InBlank(NamedTuple):
    blank: Blank
    escaping: bool


def word_automaton(grammar: Grammar, words: PhraseWords, bans_unknown: bool) -> dict[Any, State]:
    """The states by name, beginning with the first. A place's state is named by its number."""
    builder = _Builder(grammar, words, [PAD, START, END] + [UNK] * bans_unknown)
    states: dict[Any, State] = {}
    waiting: list[Hashable] = [0]
    for name in waiting:
        if name not in states:
            states[name] = state = builder.state(name)
            waiting += [edge.target for edge in state.edges.values() if edge]
    return states


class _Builder:
    def __init__(self, grammar: Grammar, words: PhraseWords, barred: list[int]) -> None:
        self._grammar = grammar
        self._barred: dict[Word | None, Edge | None] = dict.fromkeys(barred)
        self._tokens = words.split(x.text for place in grammar.places for x in place.phrases)
        self._quote, self._backslash = (words.token(mark, mark) for mark in '"\\')

    def state(self, name: Any) -> State:
        if isinstance(name, _InPhrase):
            return self._in_phrase(*name)
        if isinstance(name, _InBlank):
            return self._in_blank(*name)
        place = self._grammar.places[name]
        if place.is_end:
            return State({END: Edge(name, Role.PHRASE)}, closings=name)
        blank = place.blank
        if blank and (blank.quoted or not self._grammar.is_json):
            state = self._in_blank(blank, False)
        else:
            state = self._in_phrase(tuple(map(_Reading, place.phrases)), 0)
            if blank:
                state = State(self._text_edges(blank) | state.edges)
            state.closings = name
        state.begins = blank.texts if blank else None
        return state

    def _in_phrase(self, readings: tuple[_Reading, ...], written: int) -> State:
        by_word: dict[Word, list[_Reading]] = {}
        choices: dict[Word, int] = {}
        for phrase, index, stand_in in readings:
            token = self._tokens[phrase.text][index]
            whole = _Reading(phrase, index + 1)
            if not stand_in:
                by_word.setdefault(token.word, []).append(whole)
                choices[token.word] = token.forced
            if token.stand_in:
                word, rest = token.stand_in[stand_in], token.stand_in[stand_in + 1 :]
                following = _Reading(phrase, index, stand_in + 1) if rest else whole
                by_word.setdefault(word, []).append(following)
                if stand_in:
                    choices[word] = word
        edges = {word: self._phrase_edge(after, written) for word, after in by_word.items()}
        forced = list(choices.values())
        asked = _any_free(phrase for phrase, *_ in readings)
        return State(
            dict(edges.items()),
            forced,
            is_settled=len(forced) == 1 and edges[forced[0]].phrase.any_free == asked,
            closings=[phrase._replace(text=phrase.text[written:]) for phrase, *_ in readings],
        )

    def _phrase_edge(self, readings: list[_Reading], written: int) -> Edge:
        """It writes as much text as all the phrases that are left agree on."""
        for phrase, index, _ in readings:
            if index == len(self._tokens[phrase.text]):
                return Edge(phrase.target, Role.PHRASE, phrase._replace(text=phrase.text[written:]))
        agreed = commonprefix(  # noqa: RUF071
            [p.text[: self._tokens[p.text][i - 1].end] if i else "" for p, i, _ in readings]
        )
        step = Phrase(agreed[written:], 0, _any_free(phrase for phrase, *_ in readings))
        return Edge(_InPhrase(tuple(readings), max(len(agreed), written)), Role.PHRASE, step)

    def _in_blank(self, blank: Blank, escaping: bool) -> State:
        edges = self._text_edges(blank)
        if not blank.quoted:
            for word, edge in self.state(blank.target).edges.items():
                edges[word] = edge and edge._replace(role=Role.LEAVE, blank=blank)
            return State(edges, closings=blank.target, blank=blank)
        closing = Phrase('"', blank.target)
        if escaping:
            # A model that never saw an escape copies a backslash once, which free text allows.
            edges = {} if blank.copied or blank.texts else edges
            escaped = Edge(_InBlank(blank, False), Role.ESCAPED, blank=blank)
            edges |= dict.fromkeys(_written_as(self._quote, self._backslash), escaped)
        else:
            escape = Edge(_InBlank(blank, True), Role.ESCAPE, blank=blank)
            edges |= dict.fromkeys(_written_as(self._backslash), escape)
            leave = Edge(blank.target, Role.LEAVE, closing, blank)
            edges |= dict.fromkeys([self._quote.word, *self._quote.stand_in], leave)
        return State(edges, closings=[closing], blank=blank)

    def _text_edges(self, blank: Blank) -> dict[Word | None, Edge | None]:
        return {ANY_OTHER: Edge(_InBlank(blank, False), Role.TEXT, blank=blank), **self._barred}


def _written_as(*tokens: Token) -> list[Word]:
    return [word for token in tokens for word in (token.word, *token.stand_in) if word != UNK]


def _any_free(phrases: Iterable[Phrase]) -> frozenset[int]:
    """What must hold for one of the phrases to be allowed."""
    slots = [phrase.any_free for phrase in phrases]
    return frozenset().union(*slots) if all(slots) else frozenset()
