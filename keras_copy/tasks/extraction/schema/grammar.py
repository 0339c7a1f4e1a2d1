"""A schema as places in a text, and the phrases that lead from one place to the next.

Nesting is written out, so a place says where in the whole value it is and no stack is needed. What
a place does not say is which keys were written, for that would take one for every set of keys.
Each key has a slot instead, and a phrase may ask that slots be filled or free.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from keras_copy.errors import InputError
from keras_copy.tasks.extraction.schema.automata import MOST_STATES, Automaton, TooLarge
from keras_copy.tasks.extraction.schema.json_text import dump, escape_controls, squeezed
from keras_copy.tasks.extraction.schema.nodes import (
    Anything,
    Array,
    Choice,
    Constant,
    Number,
    Object,
    String,
    tag,
)
from keras_copy.tasks.extraction.schema.regular_expressions import compile_pattern, one_of

MOST_PHRASES = 10_000
MOST_CHARACTERS = 100_000
MOST_COUNTED_ITEMS = 64
"""The most items that are written in an array whose length has an upper bound."""
LONGEST_ESCAPE = len("\\u0000")


class Phrase(NamedTuple):
    """Text that the schema spells, in the form of `dump`."""

    text: str
    target: int
    any_free: frozenset[int] = frozenset()
    """If there are slots here, one of them must be free."""
    all_filled: frozenset[int] = frozenset()
    fills: int | None = None
    frees_from: int | None = None


class Blank(NamedTuple):
    """Text that the model writes: the inside of a string, a number, or what a pattern matches."""

    texts: Automaton | None
    copied: bool
    quoted: bool
    target: int


class Place(NamedTuple):
    """No phrase begins another. An output is closed by taking the first that is allowed."""

    phrases: tuple[Phrase, ...] = ()
    blank: Blank | None = None

    @property
    def is_end(self) -> bool:
        return not self.phrases and self.blank is None


@dataclass(frozen=True, eq=False)
class Grammar:
    """A text begins at the first of the `places`."""

    places: Sequence[Place]
    slots: int
    longest_closing: int
    """No output needs more characters than this to be closed."""
    is_json: bool = True

    @classmethod
    def of_pattern(cls, pattern: str) -> "Grammar":
        try:
            texts = compile_pattern(pattern)
            if texts.is_empty:
                raise InputError("no text matches it")
        except InputError as error:
            raise InputError(f"The pattern cannot be used: {error}.") from None
        places = [Place(blank=Blank(texts, copied=False, quoted=False, target=1)), Place()]
        return cls(places, 0, max(map(len, texts.endings)), is_json=False)

    @classmethod
    def of_choice(cls, choice: Choice) -> "Grammar":
        builder = _Builder()
        places = builder.build(choice)
        return cls(places, builder.slots, _longest_closing(choice))


class _InObject(NamedTuple):
    node: Object
    keys: tuple[str, ...]  # those of the slots from `first_slot` on, shared by all open readings
    first_slot: int

    def slots(self, keys: Iterable[str]) -> frozenset[int]:
        return frozenset(self.first_slot + self.keys.index(key) for key in keys)

    @property
    def writable(self) -> list[str]:
        return [key for key in self.keys if self.node.properties.get(key)]

    @property
    def required(self) -> frozenset[int]:
        return self.slots(self.node.required.intersection(self.keys))


class _InArray(NamedTuple):
    node: Array
    items: int  # so far, but no more than make a difference
    first_slot: int


_Stack = tuple[Any, ...]
"""The objects and arrays that are open, by one reading of the text so far."""
_Readings = tuple[tuple[Choice, _Stack], ...]
"""What may come next by each reading. There are several only within an `anyOf`."""


class _Builder:
    def __init__(self) -> None:
        self._waiting: list[tuple] = []
        self._numbers: dict[tuple, int] = {}
        self.slots = 0

    def build(self, choice: Choice) -> list[Place]:
        self._place(self._value, ((choice, ()),))
        places, phrases, characters = [], 0, 0
        for make, *arguments in self._waiting:
            places.append(place := make(*arguments))
            phrases += len(place.phrases) + (place.blank is not None)
            characters += sum(len(phrase.text) for phrase in place.phrases)
            if phrases > MOST_PHRASES or characters > MOST_CHARACTERS:
                raise TooLarge(
                    f"Written out in full, the schema has more than {MOST_PHRASES:,} keys, values "
                    f"and marks, or {MOST_CHARACTERS:,} characters of them. Make it smaller."
                )
        return places

    def _place(self, make: Callable[..., Place], *arguments: Any) -> int:
        """The number of the place that `make` will give."""
        if (key := (make, *arguments)) not in self._numbers:
            self._numbers[key] = len(self._waiting)
            self._waiting.append(key)
        return self._numbers[key]

    def _then(self, stacks: Iterable[_Stack]) -> int:
        return self._place(self._after, tuple(dict.fromkeys(stacks)))

    def _value(self, readings: _Readings) -> Place:
        nodes = [(node, stack) for choice, stack in readings for node in _written(choice)]
        string = self._blank(nodes, quoted=True)
        number = self._blank(nodes, quoted=False)
        stacks: dict[str, list[_Stack]] = {}
        for node, stack in nodes:
            in_blank = (string and _is_of(node, True)) or (number and _is_of(node, False))
            if isinstance(node, Constant) and not in_blank:
                stacks.setdefault(node.text, []).append(stack)
        phrases = [Phrase(text, self._then(after)) for text, after in stacks.items()]
        phrases.sort(key=lambda phrase: phrase.text != "null")
        if string:
            phrases.append(Phrase('"', self._place(Place, (), string)))
        slot = _next_slot(readings[0][1])
        if arrays := [(*s, _InArray(x, 0, slot)) for x, s in nodes if isinstance(x, Array)]:
            phrases.append(Phrase("[", self._place(self._first_item, tuple(arrays))))
        if objects := [(node, stack) for node, stack in nodes if isinstance(node, Object)]:
            phrases += self._openings(objects, slot)
        return Place(tuple(phrases), number)

    def _blank(self, nodes: list[tuple[Any, _Stack]], quoted: bool) -> Blank | None:
        """The strings or the numbers among the `nodes`, unless each can be a phrase."""
        by_stack: dict[_Stack, list] = {}
        for node, stack in nodes:
            if _is_of(node, quoted):
                by_stack.setdefault(stack, []).append(node)
        everything = [node for group in by_stack.values() for node in group]
        if all(isinstance(node, Constant) for node in everything):
            texts = {node.text for node in everything}
            if not _confusable(texts, quoted):
                return None
            # Strings can be phrases all the same, though only the first of two alike is written.
            if quoted and (len(by_stack) > 1 or not _can_be_a_pattern(texts)):
                return None
        # Where readings differ in the texts that they take, only those of the widest go on.
        blanks = {stack: _united(group, quoted) for stack, group in by_stack.items()}
        widest = max(blanks.values(), key=lambda blank: (_width(blank[0]), not blank[1]))
        target = self._then(stack for stack, blank in blanks.items() if blank[0] is widest[0])
        return Blank(*widest, quoted, target)

    def _openings(self, objects: list[tuple[Object, _Stack]], slot: int) -> Iterator[Phrase]:
        key = tag(list(dict.fromkeys(node for node, _ in objects)))
        if key is None:
            yield Phrase("{", self._place(self._first_key, self._enter(objects, slot, None)))
            return
        by_tag: dict[str, list[tuple[Object, _Stack]]] = {}
        for node, stack in objects:
            for value in node.properties[key]:
                assert isinstance(value, Constant)
                by_tag.setdefault(value.text, []).append((node, stack))
        for text, tagged in by_tag.items():
            stacks = self._enter(tagged, slot, key)
            # With the mark after it, the tag 1 does not begin the tag 12.
            for phrase in self._after(stacks).phrases:
                if phrase.any_free or not phrase.all_filled:
                    yield Phrase(f"{{{dump(key)}: {text}{phrase.text}", phrase.target)

    def _enter(
        self, objects: list[tuple[Object, _Stack]], slot: int, written: str | None
    ) -> tuple[_Stack, ...]:
        keys = tuple({key: 0 for node, _ in objects for key in node.properties if key != written})
        self.slots = max(self.slots, slot + len(keys))
        return tuple((*stack, _InObject(node, keys, slot)) for node, stack in objects)

    def _after(self, stacks: tuple[_Stack, ...]) -> Place:
        if not stacks[0]:
            return Place()
        if isinstance(stacks[0][-1], _InArray):
            more = _items(stacks)
            comma = [Phrase(", ", self._place(self._value, more))] if more else []
            return Place((*self._array_end(stacks), *comma))
        free = frozenset().union(*(s[-1].slots(s[-1].writable) for s in stacks))
        comma = [Phrase(", ", self._place(self._keys, stacks), any_free=free)] if free else []
        return Place((self._object_end(stacks), *comma))

    def _first_item(self, stacks: tuple[_Stack, ...]) -> Place:
        first = self._value(items) if (items := _items(stacks)) else Place()
        return Place((*self._array_end(stacks), *first.phrases), first.blank)

    def _array_end(self, stacks: tuple[_Stack, ...]) -> list[Phrase]:
        full = [stack[:-1] for stack in stacks if stack[-1].items >= stack[-1].node.least]
        return [Phrase("]", self._then(full))] if full else []

    def _first_key(self, stacks: tuple[_Stack, ...]) -> Place:
        end = self._object_end(stacks)
        return Place((end,) * (not end.all_filled) + self._keys(stacks).phrases)

    def _keys(self, stacks: tuple[_Stack, ...]) -> Place:
        phrases, frame = [], stacks[0][-1]
        for slot, key in enumerate(frame.keys, frame.first_slot):
            values = tuple((x, s) for s in stacks if (x := s[-1].node.properties.get(key)))
            if values:
                target = self._place(self._value, values)
                phrases.append(Phrase(f"{dump(key)}: ", target, frozenset([slot]), fills=slot))
        required = self._object_end(stacks).all_filled
        return Place(tuple(sorted(phrases, key=lambda phrase: phrase.fills not in required)))

    def _object_end(self, stacks: tuple[_Stack, ...]) -> Phrase:
        """It asks for the keys of the reading that requires the fewest."""
        required = min((stack[-1].required for stack in stacks), key=len)
        target = self._then(stack[:-1] for stack in stacks if stack[-1].required == required)
        return Phrase("}", target, all_filled=required, frees_from=stacks[0][-1].first_slot)


def _written(choice: Choice) -> Choice:
    return tuple(
        x for node in choice for x in (node.written if isinstance(node, Anything) else [node])
    )


def _next_slot(stack: _Stack) -> int:
    return stack[-1].first_slot + len(getattr(stack[-1], "keys", ())) if stack else 0


def _items(stacks: tuple[_Stack, ...]) -> _Readings:
    """The readings by which an open array has a further item."""
    readings = []
    for *outer, (node, count, slot) in stacks:
        counted = max(node.least, len(node.first))
        if node.most is not None and count >= max(counted, MOST_COUNTED_ITEMS):
            continue
        if choice := node.item(count):
            following = min(count + 1, counted) if node.most is None else count + 1
            readings.append((choice, (*outer, _InArray(node, following, slot))))
    return tuple(readings)


def _is_of(node: Any, quoted: bool) -> bool:
    """Whether it is a string, or if not `quoted` a number."""
    if isinstance(node, Constant):
        return type(node.value) in ((str,) if quoted else (int, float))
    return isinstance(node, String if quoted else Number)


def _confusable(texts: set[str], quoted: bool) -> bool:
    """Whether words alone cannot say which it is: "mb" or "MB", and 1 or the start of 1.5."""
    if quoted:
        return len(set(map(squeezed, texts))) < len(texts)
    return any(later.startswith(text) for text, later in pairwise(sorted(texts)))


def _can_be_a_pattern(texts: set[str]) -> bool:
    return sum(map(len, texts)) < MOST_STATES and all(map(str.isprintable, texts))


def _united(nodes: list, quoted: bool) -> tuple[Automaton | None, bool]:
    """The texts of any of the nodes, and whether all of them are copied."""
    fixed = [node.value if quoted else node.text for node in nodes if isinstance(node, Constant)]
    parts = [node.texts for node in nodes if not isinstance(node, Constant)]
    copied = not fixed and all(node.copied for node in nodes)
    if None in parts:
        return None, copied
    try:
        return Automaton.any_of(*parts, *([one_of(*fixed)] if fixed else [])), copied
    except TooLarge as error:
        raise TooLarge(f"A choice among constants and patterns is too large: {error}.") from None


def _width(texts: Automaton | None) -> tuple[bool, int]:
    """Any text is widest, and a fraction is wider than an integer."""
    return (True, 0) if texts is None else (False, texts.accepts("0.5"))


def _longest_closing(root: Choice) -> int:
    @cache
    def longest(choice: Choice, unsure: bool) -> int:
        """Where readings are `unsure`, closing one may write keys that another has as optional."""
        nodes = _written(choice)
        objects = [node for node in nodes if isinstance(node, Object)]
        unsure |= len(objects) > 1 and tag(objects) is None
        unsure |= sum(isinstance(node, Array) for node in nodes) > 1
        return max((of_node(node, unsure) for node in nodes), default=0)

    def of_node(node: Any, unsure: bool) -> int:
        if isinstance(node, Constant):
            return len(escape_controls(node.text))
        if isinstance(node, String | Number):
            endings = node.texts.endings if node.texts else [""]
            return 2 + LONGEST_ESCAPE * max(map(len, endings))
        if isinstance(node, Array):
            item = max(longest(choice, unsure) for choice in (*node.first, node.rest))
            return 2 + max(node.least, 1) * (item + 2)
        sizes = {
            key: len(escape_controls(dump(key))) + 4 + longest(choice, unsure)
            for key, choice in node.properties.items()
        }
        certain = sizes.keys() if unsure else node.required
        optional = max((sizes[key] for key in sizes.keys() - certain), default=0)
        return 2 + sum(sizes[key] for key in certain) + optional

    return longest(root, False)
