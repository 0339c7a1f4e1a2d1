"""What a tagger can write. It is stored with the vocabulary. Imports no TensorFlow.

An output is one call, or a list of calls. A record is a call too. Each call is of a `Kind`, such as
a tool, and fills that kind's `Slot`s: with spans of the source, or else with one of a few options.
"""

from functools import cached_property
from typing import Literal

from keras_copy.settings import Settings
from keras_copy.text.tokens.numbers import NumberStyle

ABSENT = ""
"""The option of leaving a key out."""
BLANKS = (ABSENT, "null", "[]", "{}", '""')
"""The options that say nothing."""
Keys = tuple[str, ...]


class Slot(Settings):
    """A place in a call. The first is the call itself, and an object's is before its keys'."""

    path: Keys
    options: tuple[str, ...]
    """As JSON. The first is the label of a slot that spans or its own keys fill."""
    copies: Literal["string", "number"] | None = None
    single: bool = False
    """Whether one span is written as a value of its own."""
    listed: bool = False
    """Whether spans are written as a list."""


class Kind(Settings):
    name: str
    slots: tuple[Slot, ...]


class Layout(Settings):
    """Label 0 is no call, and the kinds follow. Likewise, tag 0 is no slot."""

    wrapper: Keys
    """The keys that lead to the calls, as in {"calls": [...]}."""
    listed: bool
    kinds: tuple[Kind, ...]
    numbers: NumberStyle

    @cached_property
    def tags(self) -> int:
        """How many the kind with the most slots has."""
        return 1 + max(len(kind.slots) for kind in self.kinds)

    @cached_property
    def fields(self) -> list[str]:
        """The last keys of the slots that copy. Kinds share what they learn of such a key."""
        slots = (slot for kind in self.kinds for slot in kind.slots)
        return sorted({field_of(slot) for slot in slots if slot.copies})

    @cached_property
    def options(self) -> list[tuple[str, str]]:
        """Each last key with each of its options, where there is a choice."""
        slots = (slot for kind in self.kinds for slot in kind.slots if slot.options[1:])
        return sorted({(field_of(slot), text) for slot in slots for text in slot.options})


def field_of(slot: Slot) -> str:
    return slot.path[-1] if slot.path else ""
