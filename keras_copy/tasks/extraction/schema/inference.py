"""Inferring a JSON Schema from training pairs. Imports no TensorFlow.

`find_tags` looks at a sample for the keys that tell kinds of objects apart, such as a tool's name.
A `Survey` then counts what all targets hold at each place, and gives the schema. Surveys merge in
any order to the same schema.

The schema must also hold for inputs to come, so nothing is closed or required on thin evidence.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from keras_copy.data.shards import Pair
from keras_copy.errors import InputError
from keras_copy.text.json_values import container_in
from keras_copy.text.tokens.numbers import places_of_number

Tags = Mapping[tuple, str]
"""For each place whose objects are of several kinds, the key that tells the kind. A place is the
path to it: `(kind, key)` for each object on the way, and None for each list."""

_LEAST_COVERED = 0.95
"""No output can be anything but JSON under a schema, so it must cover this share of the targets."""
ENOUGH_ROWS = 20
"""By Laplace's rule, what held in this many rows fails in the next less than one time in twenty."""
_MOST_CHOICES, _LONGEST_CHOICE = 100, 64
_ROWS_PER_CHOICE = 10
_MOST_KEYS = 256
_MOST_DEPTH = 32
_NEARLY_ALL = 0.9
_MISSED = 10
"""A key that chance would put in this many objects of a kind, and that is in none, is not its."""
_STRAY_KEYS = 5
_TAG_NAMES = ("name", "type", "action", "intent", "kind", "tool", "function", "command", "op")
_ARGUMENT_NAMES = ("arguments", "parameters", "args", "input")
_COPIED = {"type": "string", "x-copied": True}
_KINDS = {
    str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null",
    list: "array", dict: "object",
}  # fmt: skip
# An e-mail address or a long number, which no vocabulary holds either, or what is not text.
_PRIVATE = re.compile(r"\w@\w|\d{5}|\d{3}\W{1,2}\d{3}|[\0\ud800-\udfff]")
_SPACED = r"[^\W\d_\u2e80-\u9fff\U00020000-\U0003ffff]"  # a letter, but not of Chinese or Japanese
_INSIDE_WORD = re.compile(rf"(?<={_SPACED}){_SPACED}|(?<=\d)\d")


class NoSchema(InputError):
    """The targets are JSON of a form that the search cannot be held to."""

    def __str__(self) -> str:
        return f"The targets are JSON, but get no schema. {super().__str__()}"


@dataclass
class _Seen:
    """How often something occurred."""

    count: int = 0
    in_source: int = 0
    """For a string, how often the source had it, in any case."""
    sources: set[int] = field(default_factory=set)
    """Hashes of its rows' sources, until there are `most`. Repeated rows are no more evidence."""

    def add(self, row: "_Row", in_source: bool = False) -> None:
        self.count += 1
        self.in_source += in_source
        if len(self.sources) < row.most:
            self.sources.add(row.identity)

    def merge(self, other: "_Seen", most: int) -> None:
        self.count += other.count
        self.in_source += other.in_source
        self.sources = set(sorted(self.sources | other.sources)[:most])

    @property
    def is_enough(self) -> bool:
        return len(self.sources) >= ENOUGH_ROWS

    @property
    def is_from_source(self) -> bool:
        return self.in_source >= _NEARLY_ALL * self.count


@dataclass(frozen=True)
class _Row:
    source: str
    identity: int
    tags: Tags
    most: int


@dataclass
class _Objects:
    """The objects of one kind at one place."""

    seen: _Seen = field(default_factory=_Seen)
    keys: "dict[str, _Place] | None" = field(default_factory=dict)
    """None once there are too many for a record's."""

    def add(self, value: dict, row: _Row, path: tuple, kind: str | None) -> None:
        self.seen.add(row)
        if self.keys is not None:
            for key, inner in value.items():
                self.keys.setdefault(key, _Place()).add(inner, row, (*path, (kind, key)))
            self.keys = _within(self.keys, _MOST_KEYS)

    def merge(self, other: "_Objects", most: int) -> None:
        self.seen.merge(other.seen, most)
        self.keys = _within(_merged(self.keys, other.keys, most), _MOST_KEYS)

    def schema(self, tag: str | None, kind: str | None, min_rows: int) -> dict[str, Any]:
        if self.keys is None or self._is_map(min_rows):
            raise NoSchema(
                "The keys of an object change from row to row, so they cannot be listed. Write "
                'such data as a list, as in [{"key": ..., "value": ...}].'
            )
        keys = {key: place for key, place in self.keys.items() if not is_private(key)}
        nested = {key for key, place in keys.items() if place.objects}
        order = sorted(keys, key=lambda k: (k != tag, k in nested, -keys[k].seen.count, k))
        properties = {key: keys[key].schema(min_rows) for key in order}
        required = [key for key in order if keys[key].seen.count == self.seen.count]
        if not self.seen.is_enough:  # Even a rare tool has its name and its arguments.
            required = [k for k in required if kind is not None and k in (tag, *_ARGUMENT_NAMES)]
        if tag is not None and kind is not None:
            properties[tag] = {"const": kind}
        return {
            "type": "object",
            "properties": properties,
            **({"required": required} if required else {}),
            "additionalProperties": False,
        }

    def _is_map(self, min_rows: int) -> bool:
        """Whether the keys are data, as in {"Ann": 3, "Bo": 5}, so that new ones will come."""
        places = (self.keys or {}).items()
        stray = [
            place.seen.count
            for key, place in places
            if (len(place.seen.sources) < min_rows or is_private(key))
            and place.seen.count <= (1 - _NEARLY_ALL) * self.seen.count
        ]
        total = sum(place.seen.count for _, place in places)
        return len(stray) >= _STRAY_KEYS and sum(stray) > total / 2


@dataclass
class _Place:
    """The values at one place of the targets."""

    seen: _Seen = field(default_factory=_Seen)
    types: dict[str, _Seen] = field(default_factory=dict)
    strings: dict[str, _Seen] | None = field(default_factory=dict)
    """None once they are too many to choose from, or one is unfit to be listed."""
    copied: Counter[str] = field(default_factory=Counter)
    """How many strings, and how many numbers, the source has as they are."""
    empty_lists: int = 0
    items: "_Place | None" = None
    tag: str | None = None
    objects: dict[str | None, _Objects] = field(default_factory=dict)
    """By their value of `tag`."""

    def add(self, value: Any, row: _Row, path: tuple) -> None:
        self.seen.add(row)
        self.types.setdefault(_KINDS[type(value)], _Seen()).add(row)
        if isinstance(value, str):
            self._add_string(value, row)
        elif type(value) in (int, float):
            self.copied["number"] += bool(places_of_number(value, row.source))
        elif isinstance(value, list):
            self.empty_lists += not value
            self.items = self.items or _Place()
            for item in value:
                self.items.add(item, row, (*path, None))
        elif isinstance(value, dict):
            self.tag = row.tags.get(path)
            kind = _kind_of(value, self.tag)
            self.objects.setdefault(kind, _Objects()).add(value, row, path, kind)

    def _add_string(self, value: str, row: _Row) -> None:
        copied = _is_copied(value, row.source)
        self.copied["string"] += copied
        # A number stands for others like it, as 07:30 does for every time.
        if len(value) > _LONGEST_CHOICE or is_private(value) or re.search(r"\d", value):
            self.strings = None
        if self.strings is not None:
            in_source = copied or _is_in_source(value, row.source)
            self.strings.setdefault(value, _Seen()).add(row, in_source)
            self.strings = _within(self.strings, _MOST_CHOICES)

    def merge(self, other: "_Place", most: int) -> None:
        self.seen.merge(other.seen, most)
        _merged(self.types, other.types, most)
        _merged(self.objects, other.objects, most)
        self.strings = _within(_merged(self.strings, other.strings, most), _MOST_CHOICES)
        self.copied += other.copied
        self.empty_lists += other.empty_lists
        self.tag = other.tag if self.tag is None else self.tag
        if other.items:
            self.items = self.items or _Place()
            self.items.merge(other.items, most)

    def schema(self, min_rows: int) -> dict[str, Any]:
        options: list[dict[str, Any]] = []
        if "string" in self.types or not self.types:  # An always empty list may yet hold text.
            options.append(self._string_schema(min_rows))
        if self.types.keys() & {"integer", "number"}:
            options.append(self._number_schema())
        options += [{"type": name} for name in ("boolean", "null") if name in self.types]
        if self.items:
            filled = not self.empty_lists and self.types["array"].is_enough
            least = {"minItems": 1} if filled else {}
            items = self.items.schema(min_rows)
            # A field that is now and then a list has its single values for evidence.
            if _COPIED in options and self.items.copied["string"] == self.items.seen.count:
                items = dict(_COPIED)
            options.append({"type": "array", "items": items, **least})
        for kind in sorted(self.objects, key=lambda kind: (kind is None, kind)):
            options.append(self.objects[kind].schema(self.tag, kind, min_rows))
        return options[0] if len(options) == 1 else {"anyOf": options}

    def _number_schema(self) -> dict[str, Any]:
        seen = [self.types[name] for name in ("integer", "number") if name in self.types]
        if not any(one.is_enough for one in seen):
            return {"type": "number"}
        copied = self.copied["number"] == sum(one.count for one in seen)
        kind = "number" if "number" in self.types else "integer"
        return {"type": kind, "x-copied": True} if copied else {"type": kind}

    def _string_schema(self, min_rows: int) -> dict[str, Any]:
        seen = self.types.get("string", _Seen())
        if seen.is_enough and self.copied["string"] == seen.count:
            return dict(_COPIED)
        if seen.is_enough and self.strings and _is_closed(self.strings.values(), min_rows):
            return {"type": "string", "enum": sorted(self.strings)}
        return {"type": "string"}


class Survey:
    """What some pairs' targets hold. `min_rows` is the vocabulary's: rarer values go unlisted."""

    def __init__(self, pairs: Iterable[Pair], tags: Tags, min_rows: int) -> None:
        self._root, self._min_rows = _Place(), max(min_rows, 2)
        self._most = max(min_rows, ENOUGH_ROWS)
        self._pairs = 0
        for source, target in pairs:
            self._pairs += 1
            if (value := _value_of(target)) is not None:
                folded = " ".join(source.casefold().split()).encode(errors="replace")
                identity = int.from_bytes(hashlib.blake2b(folded, digest_size=7).digest())
                self._root.add(value, _Row(source, identity, tags, self._most), ())

    def merge(self, other: Self) -> Self:
        """Add `other` to this survey, and return it."""
        self._pairs += other._pairs
        self._root.merge(other._root, self._most)
        return self

    def document(self) -> dict[str, Any] | None:
        """The JSON Schema, or None if too few targets are JSON. It may raise NoSchema."""
        if not self._pairs or self._root.seen.count < _LEAST_COVERED * self._pairs:
            return None
        return self._root.schema(self._min_rows)


def find_tags(pairs: Iterable[Pair]) -> Tags:
    """The keys that tell kinds of objects apart in these pairs' targets."""
    tags: dict[tuple, str] = {}
    targets = [(source, _value_of(target)) for source, target in pairs]
    places: list[tuple[tuple, list]] = [((), targets)]
    while places:
        path, values = places.pop()
        objects = [(source, value) for source, value in values if isinstance(value, dict)]
        if (tag := _choose_tag(objects)) is not None:
            tags[path] = tag
        inner: dict[tuple, list] = defaultdict(list)
        for source, value in values:
            if isinstance(value, list):
                inner[*path, None] += [(source, item) for item in value]
        for source, value in objects:
            for key, item in value.items():
                if isinstance(item, dict | list):
                    inner[*path, (_kind_of(value, tag), key)].append((source, item))
        places += inner.items()
    return tags


def is_private(text: str) -> bool:
    """Whether no schema or model may list it."""
    return bool(_PRIVATE.search(text))


def _choose_tag(objects: Sequence[tuple[str, dict]]) -> str | None:
    """The key whose value best tells which other keys an object lacks."""
    if len({source for source, _ in objects}) < ENOUGH_ROWS:
        return None
    texts = Counter(key for _, value in objects for key in value if isinstance(value[key], str))
    usual = sorted(key for key, count in texts.items() if count >= _NEARLY_ALL * len(objects))
    candidates = [key for key in usual if _names_kinds(objects, key)]
    with_arguments = sum(
        any(isinstance(value.get(name), dict) for name in _ARGUMENT_NAMES) for _, value in objects
    )
    if with_arguments >= _NEARLY_ALL * len(objects):  # Calls, even of tools with like arguments.
        for name in filter(candidates.__contains__, _TAG_NAMES):
            return name
    missed = {key: _missed_keys([value for _, value in objects], key) for key in candidates}
    return max(filter(missed.__getitem__, candidates), key=missed.__getitem__, default=None)


def _names_kinds(objects: Sequence[tuple[str, dict]], key: str) -> bool:
    """Whether the values of `key` are a set that new rows will seldom add to."""
    named = {(source, value[key]) for source, value in objects if isinstance(value.get(key), str)}
    rows = Counter(kind for _, kind in named)
    once = sum(count == 1 for count in rows.values())
    if sum(_is_in_source(kind, source) for source, kind in named) >= _NEARLY_ALL * len(named):
        return key in _TAG_NAMES and not once and len(named) >= _ROWS_PER_CHOICE * len(rows)
    # The share of values that were seen once is the chance that the next is new (Good, 1953).
    return once <= len(named) / ENOUGH_ROWS


def _missed_keys(objects: Sequence[dict], tag: str) -> float:
    """How many keys chance would put where a kind has none; 0 unless two kinds lack some."""
    sizes: Counter[str | None] = Counter()
    overall: Counter[tuple] = Counter()
    present = defaultdict(set)
    for value in objects:
        kind = _kind_of(value, tag)
        keys: list[tuple] = [(key,) for key in value]
        keys += [(key, inner) for key, x in value.items() if isinstance(x, dict) for inner in x]
        sizes[kind] += 1
        overall.update(keys)
        present[kind].update(keys)
    common = {key: count for key, count in overall.items() if count >= _MISSED}
    missed = [
        sum(
            count * size
            for key, count in common.items()
            if key not in present[kind] and count * size >= _MISSED * len(objects)
        )
        for kind, size in sizes.items()
    ]
    return sum(missed) / len(objects) if sum(map(bool, missed)) > 1 else 0


def _is_closed(choices: Collection[_Seen], min_rows: int) -> bool:
    """Whether strings are all that can come. Those that are copied, as names are, may be new."""
    return (
        all(len(choice.sources) >= min_rows for choice in choices)
        and sum(len(choice.sources) for choice in choices) >= _ROWS_PER_CHOICE * len(choices)
        and sum(choice.is_from_source for choice in choices) <= len(choices) / 2
    )


def _kind_of(value: dict, tag: str | None) -> str | None:
    kind = value.get(tag)
    return kind if isinstance(kind, str) and not is_private(kind) else None


def _is_copied(text: str, source: str) -> bool:
    """Whether `source` has `text`, with no run of letters or of digits cut at either end."""
    at = source.find(text) if text and text == text.strip() else -1
    while at >= 0 and (
        _INSIDE_WORD.match(source, at) or _INSIDE_WORD.match(source, at + len(text))
    ):
        at = source.find(text, at + 1)
    return at >= 0


def _is_in_source(text: str, source: str) -> bool:
    return _is_copied(text.replace("_", " ").casefold(), source.replace("_", " ").casefold())


def _value_of(target: str) -> dict | list | None:
    value = container_in(target)
    level: list = [value]
    for _ in range(_MOST_DEPTH):
        containers = [x for x in level if isinstance(x, dict | list)]
        if not containers:
            return value
        level = [inner for x in containers for inner in (x.values() if isinstance(x, dict) else x)]
    return None


def _merged(mine: dict | None, theirs: dict | None, most: int) -> dict | None:
    """`mine` with `theirs` added, or None if either is."""
    if mine is None or theirs is None:
        return None
    for key, value in theirs.items():
        mine.setdefault(key, type(value)()).merge(value, most)
    return mine


def _within(table: dict | None, most: int) -> dict | None:
    return table if table is None or len(table) <= most else None
