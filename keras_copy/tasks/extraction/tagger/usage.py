"""How the training pairs fill their slots, and the layout that follows from it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from keras_copy.data.shards import Pair
from keras_copy.settings import TextSettings
from keras_copy.tasks.extraction.schema.inference import is_private
from keras_copy.tasks.extraction.schema.json_text import json_text
from keras_copy.tasks.extraction.schema.nodes import Constant
from keras_copy.tasks.extraction.tagger.frame import Call, Frame, Leaf, Unwritable, nodes_of
from keras_copy.tasks.extraction.tagger.layout import ABSENT, BLANKS, Keys, Kind, Layout, Slot
from keras_copy.tasks.extraction.tagger.places import Places, places_in, type_of
from keras_copy.text.tokens.numbers import NumberStyle

_MOST_WORDED = 24
"""Values that neither the source nor the schema has, such as 2 for "two". More take the search."""
_MOST_COUNTED = 1000


@dataclass
class _Filled:
    """How often one slot was filled in each way."""

    by_keys: int = 0
    copied: Counter[tuple[Any, bool]] = field(default_factory=Counter)
    """By the type, and by whether as a list."""
    sure: Counter[str] = field(default_factory=Counter)
    """Blanks, and constants of the schema."""
    worded: Counter[str] = field(default_factory=Counter)
    present: int = 0

    def add(self, leaf: Leaf, places: Places) -> None:
        value, listed = leaf.value, isinstance(leaf.value, list)
        self.present += 1
        if value in ([], {}, "") or not (listed or type_of(value)):
            self.sure[json_text(value)] += 1
            return
        if is_constant := any(x.value == value for x in nodes_of(Constant, leaf.choice)):
            self.sure[json_text(value)] += 1
        items = value if listed else [value]
        if all(map(places.of, items)) and not (is_constant and len(leaf.choice) == 1):
            self.copied[type_of(items[0]), listed] += 1
        elif not (listed or is_constant or is_private(str(value))):
            self.worded[json_text(value)] += 1

    def merge(self, other: Self) -> None:
        self.by_keys, self.present = self.by_keys + other.by_keys, self.present + other.present
        self.copied += other.copied
        self.sure += other.sure
        self.worded = Counter(dict(_commonest(self.worded + other.worded)[:_MOST_COUNTED]))

    @property
    def is_object(self) -> bool:
        return self.by_keys > self.copied.total()

    def slot(self, path: Keys, calls: int, min_rows: int) -> Slot:
        types = Counter(kind for kind, _ in self.copied.elements())
        copies = _commonest(types)[0][0] if types and not self.is_object else None
        single, listed = (self.copied[copies, x] > 0 for x in (False, True))
        seen = self.sure + Counter({ABSENT: calls - self.present})
        options = [text for text, _ in _commonest(seen)]
        options += [text for text, n in _commonest(self.worded)[:_MOST_WORDED] if n >= min_rows]
        blanks = [text for text in options if text in BLANKS]
        if copies or self.is_object or not options:
            blanks.append("{}" if self.is_object else "[]" if listed and not single else ABSENT)
        options = list(dict.fromkeys(blanks[:1] + options))
        return Slot(path=path, options=options, copies=copies, single=single, listed=listed)


class Usage:
    """Counts of some pairs. They merge in any order."""

    def __init__(
        self, pairs: Sequence[Pair], schema: str, text: TextSettings, numbers: NumberStyle
    ) -> None:
        self._filled: dict[str, dict[Keys, _Filled]] = defaultdict(_no_slots)
        pairs = list(dict.fromkeys(pairs))  # A repeated row is no more evidence.
        frame, sources = Frame.of(schema), [source for source, _ in pairs]
        for (_, target), places in zip(pairs, places_in(sources, text, numbers), strict=True):
            with suppress(Unwritable):
                for call in frame.calls(target):
                    self._add(call, places)

    def _add(self, call: Call, places: Places) -> None:
        slots = self._filled[call.kind]
        for parent in call.parents:
            slots[parent].by_keys += 1
            slots[parent].present += 1
        for path, leaf in call.leaves.items():
            slots[path].add(leaf, places)

    def merge(self, other: Self) -> Self:
        """Add `other` to these counts, and return them."""
        for kind, slots in other._filled.items():
            for path, filled in slots.items():
                self._filled[kind][path].merge(filled)
        return self

    def kinds(self, min_rows: int) -> Iterator[Kind]:
        for name, filled in sorted(self._filled.items()):
            paths = (x for x in sorted(filled) if all(filled[y].is_object for y in _above(x)))
            slots = [filled[path].slot(path, filled[()].present, min_rows) for path in paths]
            yield Kind(name=name, slots=slots)


def with_kinds(old: Layout, new: Iterable[Kind]) -> tuple[Kind, ...]:
    """So that a model that learns new tools and fields keeps its old ones."""
    kinds = {kind.name: {slot.path: slot for slot in kind.slots} for kind in old.kinds}
    for kind in new:
        known, slots = kinds.get(kind.name), {slot.path: slot for slot in kind.slots}
        if known is not None:
            paths = sorted(known.keys() | slots.keys())
            slots = {path: _either(known.get(path), slots.get(path)) for path in paths}
        parents = {path[:-1] for path in slots if path}
        kinds[kind.name] = {
            path: slot.model_copy(update={"copies": None}) if path in parents else slot
            for path, slot in slots.items()
        }
    return tuple(Kind(name=name, slots=[*slots.values()]) for name, slots in sorted(kinds.items()))


def _either(old: Slot | None, new: Slot | None) -> Slot:
    slots = [slot for slot in (new, old) if slot]
    options = [text for slot in slots for text in slot.options] + [ABSENT] * (len(slots) < 2)
    blanks = [text for text in options if text in BLANKS]
    return Slot(
        path=slots[0].path,
        options=list(dict.fromkeys(blanks[:1] + options)),
        copies=slots[0].copies or slots[-1].copies,
        single=any(slot.single for slot in slots),
        listed=any(slot.listed for slot in slots),
    )


def _above(path: Keys) -> list[Keys]:
    return [path[:depth] for depth in range(len(path))]


def _commonest(counts: Counter) -> list[tuple[Any, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _no_slots() -> dict[Keys, _Filled]:
    return defaultdict(_Filled)
