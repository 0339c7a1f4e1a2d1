"""New pairs for JSON targets, whose copied values are aligned spans of a known kind."""

import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Any, NamedTuple

from keras_copy.data.shards import Pair
from keras_copy.tasks.text_spans import Span, Tokens, new_digits, replaced
from keras_copy.text.json_values import Path, container_in, leaves

_SPLICED, _SWAPPED, _INVENTED = 0.4, 0.7, 0.4  # chances
_OPEN = 0.7  # A field takes any text if this share of its values are distinct.
_COPIED = 0.7
_MOST_WORDS = 5
_ROWS_FOR_A_RANGE = 5


class Field(NamedTuple):
    """A value that stands once in its source."""

    span: Span
    path: Path
    is_text: bool

    @property
    def key(self) -> Path:
        return _key(self.path)


class Call(NamedTuple):
    """A pair with its fields, in the source's order."""

    source: str
    value: Any
    fields: list[Field]
    rest: frozenset[tuple[Path, str]]
    """The leaves that were not copied, such as a tool's name."""

    def text_of(self, field: Field) -> str:
        return self.source[slice(*field.span)]


class FieldSwapper:
    """Splices two calls at a field that both have, and gives fields the values of other rows."""

    def __init__(self, pairs: Sequence[Pair], draw: random.Random) -> None:
        self._draw = draw
        self.calls = [call for call in _copied_fields(map(_aligned, pairs)) if call.fields]
        self._places = defaultdict(list)
        self._values = defaultdict(list)
        for call in self.calls:
            for field in call.fields:
                self._places[call.rest, field.key].append((call, field))
                self._values[field.key].append(call.text_of(field))
        self._open = {k for k, texts in self._values.items() if len({*texts}) > _OPEN * len(texts)}
        self._deciding = {*self._keys_that_decide()}
        self._words = [w for k in sorted(self._open) for x in self._values[k] for w in x.split()]

    def __iter__(self) -> Iterator[Pair]:
        while self.calls:
            call = self._draw.choice(self.calls)
            yield self._swapped(self._spliced(call) if self._draw.random() < _SPLICED else call)

    def _keys_that_decide(self) -> Iterator[Path]:
        """Those whose numbers lie in other ranges where the rest of the target differs."""
        ranges = defaultdict(list)
        for (_, key), places in self._places.items():
            numbers = [int(x) for call, field in places if (x := call.text_of(field)).isdecimal()]
            if len(numbers) >= _ROWS_FOR_A_RANGE:
                ranges[key].append((min(numbers), max(numbers)))
        for key, own in ranges.items():
            if min(high for _, high in own) < max(low for low, _ in own):
                yield key

    def _spliced(self, call: Call) -> Call:
        """`call` up to one of its fields, and another call from its like field on."""
        cut = self._draw.choice(call.fields)
        other, joint = self._draw.choice(self._places[call.rest, cut.key])
        head = [field for field in call.fields if field.span < cut.span]
        tail = [field for field in other.fields if field.span >= joint.span]
        fields = call.fields + other.fields
        flat = all(f.path == f.key and f.path[:-1] == cut.path[:-1] for f in fields)
        if not flat or {field.path for field in head} & {field.path for field in tail}:
            return call
        value = deepcopy(call.value)
        holder, theirs = _holder(value, cut.path), _holder(other.value, cut.path)
        for field in call.fields[len(head) :]:
            del holder[field.path[-1]]
        holder.update({field.path[-1]: theirs[field.path[-1]] for field in tail})
        shift = cut.span[0] - joint.span[0]
        moved = [f._replace(span=(f.span[0] + shift, f.span[1] + shift)) for f in tail]
        source = call.source[: cut.span[0]] + other.source[joint.span[0] :]
        return Call(source, value, head + moved, call.rest)

    def _swapped(self, call: Call) -> Pair:
        value, changes = deepcopy(call.value), {}
        for field in call.fields:
            if self._draw.random() < _SWAPPED:
                changes[field.span] = text = self._new_text(call, field)
                _holder(value, field.path)[field.path[-1]] = text if field.is_text else int(text)
        return replaced(call.source, changes), json.dumps(value, ensure_ascii=False)

    def _new_text(self, call: Call, field: Field) -> str:
        draw = self._draw
        if not field.is_text and field.key not in self._deciding:
            return new_digits(call.text_of(field), draw)
        donor, there = draw.choice(self._places[call.rest, field.key])
        text = donor.text_of(there)
        if there.is_text != field.is_text:
            return call.text_of(field)
        if field.key not in self._open - self._deciding or draw.random() > _INVENTED:
            return text
        if any(map(str.isdigit, text)):
            return new_digits(text, draw)
        count = draw.randint(1, min(len(text.split()) + 1, _MOST_WORDS))
        return " ".join(draw.choices(self._words, k=count))


class TwinMaker:
    """Gives a field the value of another field of its row, or one of its words."""

    def __init__(self, pairs: Sequence[Pair], draw: random.Random) -> None:
        self._draw = draw
        self._calls = [call for call in _copied_fields(map(_aligned, pairs)) if call.fields[1:]]

    def __iter__(self) -> Iterator[Pair]:
        while self._calls:
            call = self._draw.choice(self._calls)
            model, field = self._draw.sample(call.fields, 2)
            text, value = self._twin(call.text_of(model), call.text_of(field)), deepcopy(call.value)
            _holder(value, field.path)[field.path[-1]] = text if field.is_text else int(text)
            yield replaced(call.source, {field.span: text}), json.dumps(value, ensure_ascii=False)

    def _twin(self, model: str, text: str) -> str:
        """Only numbers stand in for numbers."""
        numbers = re.findall("[1-9][0-9]*", model)
        if re.search("[0-9]", text):
            return re.sub("[0-9]+", self._draw.choice(numbers), text, count=1) if numbers else text
        return text if numbers else model


def _copied_fields(aligned: Iterable[Call]) -> Iterator[Call]:
    """A field is copied only if most of its values are. Others match the source by chance."""
    calls = list(aligned)
    found = Counter(field.key for call in calls for field in call.fields)
    missed = Counter(_key(path) for call in calls for path, _ in call.rest)
    for call in calls:
        by_chance = [
            x for x in call.fields if found[x.key] < _COPIED * (found[x.key] + missed[x.key])
        ]
        paths = {field.path for field in by_chance}
        yield call._replace(
            fields=[field for field in call.fields if field not in by_chance],
            rest=call.rest | {leaf for leaf in leaves(call.value) if leaf[0] in paths},
        )


def _key(path: Path) -> Path:
    return tuple(part for part in path if isinstance(part, str))


def _aligned(pair: Pair) -> Call:
    source, target = pair
    value, tokens = container_in(target), Tokens.of(source)
    found, rest = [], set()
    for path, leaf in sorted(leaves(value or {}), key=repr):
        inner = json.loads(leaf)
        text = inner if isinstance(inner, str) else leaf if leaf.isdigit() else ""
        spans = [
            span for span in tokens.find(Tokens.of(text).words) if source[slice(*span)] == text
        ]
        if len(spans) == 1 and _has(value, path):
            found.append(Field(spans[0], path, isinstance(inner, str)))
        else:
            rest.add((path, leaf))
    found.sort(key=lambda field: field.span)
    overlap = any(a.span[1] > b.span[0] for a, b in pairwise(found))
    return Call(source, value, [] if overlap else found, frozenset(rest))


def _has(value: Any, path: Path) -> bool:
    """`leaves` composes the keys of a path, so the value itself may have others."""
    try:
        _holder(value, path)[path[-1]]
    except KeyError:
        return False
    return True


def _holder(value: Any, path: Path) -> Any:
    for part in path[:-1]:
        value = value[part]
    return value
