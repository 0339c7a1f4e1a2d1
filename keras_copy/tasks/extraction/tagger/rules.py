"""What a schema allows in each slot of a layout, as tables. Imports no TensorFlow."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from keras_copy.errors import InputError
from keras_copy.tasks.extraction.schema.automata import START, Alphabet, Automaton, TooLarge
from keras_copy.tasks.extraction.schema.checking import problem
from keras_copy.tasks.extraction.schema.json_text import json_text, parse_as_written
from keras_copy.tasks.extraction.schema.nodes import Array, Choice, Constant, Number, Object, String
from keras_copy.tasks.extraction.schema.regular_expressions import one_of
from keras_copy.tasks.extraction.tagger.frame import Frame, nodes_of
from keras_copy.tasks.extraction.tagger.layout import ABSENT, Keys, Kind, Layout, Slot
from keras_copy.tasks.extraction.tagger.places import type_of

MARKS = ("", ", ", '"', ', "', "{", "}", "[", "]", "{}")
"""The first of `Rules.texts`."""
NO_OPTION = -1
_ANY_NUMBER = 1 << 20


class SlotRules(NamedTuple):
    """Integers, or in the graph int32 [calls, tags]. A text is given by its index."""

    parent: Any = 0
    last: Any = 0  # the last tag within it, which for all but an object is its own
    group: Any = 0  # the first of the run of keys, objects aside, that it is in
    key: Any = 0  # the text before its value
    is_required: Any = 0
    is_constant: Any = 0  # as a tool's name is
    is_number: Any = 0
    single: Any = 0  # whether one span is written as a value of its own
    least: Any = 0  # spans of a list that has any
    most: Any = 0  # spans
    start: Any = 0  # the state of `Rules.steps` from which a span is checked; 0 if any will do


class Rules:
    """The tables are [kinds, tags, ...], with the labels and tags of the layout."""

    def __init__(self, layout: Layout, schema: str) -> None:
        frame = Frame.of(schema)
        if (frame.wrapper, bool(frame.array)) != (layout.wrapper, layout.listed):
            raise InputError(
                "Only one of the schema and the model has a list of calls. Train with that schema."
            )
        self.texts = {text: index for index, text in enumerate(MARKS)}
        self._starts: dict[Automaton, int] = {}
        most = max(len(slot.options) for kind in layout.kinds for slot in kind.slots)
        shape = len(layout.kinds) + 1, layout.tags
        self.slots = np.zeros((*shape, len(SlotRules._fields)), np.int32)
        self.slots[..., SlotRules._fields.index("last")] = np.arange(layout.tags)
        self.options = np.full((*shape, most), NO_OPTION, np.int32)
        self.options[..., 0] = self.texts[ABSENT]
        self.least_calls = frame.array.least if frame.array else 1
        self.most_calls = (frame.array.most if frame.array else 1) or _ANY_NUMBER
        self.kinds = np.array([not self.least_calls, *(False for _ in layout.kinds)])
        """Whether each may be written."""
        for label, kind in enumerate(layout.kinds, 1):
            self.kinds[label] = self._add(label, kind, frame.kinds.get(kind.name, ()))
        if not self.kinds[1:].any():
            raise InputError("The schema allows no call that the model knows. Train with it.")
        opening = "".join(f"{{{json_text(key)}: " for key in layout.wrapper) + "[" * layout.listed
        closing = "]" * layout.listed + "}" * len(layout.wrapper)
        self.around = self._text(opening), self._text(closing)
        self.alphabet, self.steps, self.accepting = _joined(list(self._starts))

    @property
    def checks_texts(self) -> bool:
        return bool(self._starts)

    @property
    def has_numbers(self) -> bool:
        return bool(SlotRules(*self.slots.T).is_number.any())

    def _add(self, label: int, kind: Kind, root: Choice) -> bool:
        """Returns whether the schema allows such calls."""
        tags = {slot.path: tag for tag, slot in enumerate(kind.slots, 1)}
        objects: dict[Keys, Object] = {}
        group = 0
        for tag, slot in enumerate(kind.slots, 1):
            path, holder = slot.path, objects.get(slot.path[:-1])
            choice = (holder.properties.get(path[-1], ()) if holder else ()) if path else root
            for node in nodes_of(Object, choice)[::-1]:  # The first whose keys can be written.
                if all((*path, key) in tags for key in node.required):
                    objects[path] = node
            last = max(at for inner, at in tags.items() if inner[: len(path)] == path)
            follows = tag > 2 and kind.slots[tag - 2].path[:-1] == path[:-1]
            group = group if follows and last == tag else tag
            self.slots[label, tag] = self._spans(slot, choice)._replace(
                parent=tags[path[:-1]] if path else 0,
                last=last,
                group=group,
                key=self._text(f"{json_text(path[-1])}: ") if path else 0,
                is_required=not path or bool(holder and path[-1] in holder.required),
                is_constant=not (slot.copies or slot.options[1:]),
            )
            for index, text in enumerate(slot.options):
                # An object's required keys are seen to in its own slots.
                is_object = text == "{}" and path in objects
                if not text or is_object or not problem(choice, parse_as_written(text)):
                    self.options[label, tag, index] = self._text(text)
        return () in objects or bool(root and not nodes_of(Object, root))

    def _spans(self, slot: Slot, choice: Choice) -> SlotRules:
        lists = [x for x in nodes_of(Array, choice) if slot.listed and not x.first]
        alone = _texts(slot, choice) if slot.single else []
        in_list = _texts(slot, lists[0].rest) if lists else []
        automata = dict.fromkeys(filter(None, alone + in_list))
        most = _ANY_NUMBER if not in_list or lists[0].most is None else lists[0].most
        return SlotRules(
            is_number=slot.copies == "number",
            single=bool(alone),
            least=lists[0].least if in_list else 0,
            most=max(most if in_list else 0, bool(alone)),
            start=self._start(Automaton.all_of(*automata)) if automata else 0,
        )

    def _text(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))

    def _start(self, automaton: Automaton) -> int:
        return self._starts.setdefault(automaton, START + sum(len(x.table) for x in self._starts))


def _texts(slot: Slot, choice: Choice) -> list[Automaton | None]:
    """What the slot may copy as one of `choice`: nothing, any text (None), or an automaton's."""
    texts = [x.texts for x in nodes_of(Number if slot.copies == "number" else String, choice)]
    listed = [x.value for x in nodes_of(Constant, choice) if type_of(x.value) == slot.copies]
    if not slot.copies or None in texts:
        return [None] if slot.copies else []
    with suppress(TooLarge):  # Then only its options are written.
        spelled = [x if isinstance(x, str) else json_text(x) for x in listed]
        texts += [one_of(*spelled)] if spelled else []
        return [Automaton.any_of(*texts)] if texts else []
    return []


def _joined(automata: Sequence[Automaton]) -> tuple[Alphabet, np.ndarray, np.ndarray]:
    """One table whose states are those of each in turn, and which of them accept."""
    alphabet = Alphabet.common([x.alphabet for x in automata])
    firsts = np.cumsum([0, *(len(x.table) for x in automata)])
    tables = [x.table_for(alphabet) + first for x, first in zip(automata, firsts, strict=False)]
    steps = np.concatenate(tables or [[[0]]]).astype(np.int32)
    return (
        alphabet,
        steps,
        np.concatenate([x.accepting for x in automata] or [np.zeros(1)]).astype("int32"),
    )
