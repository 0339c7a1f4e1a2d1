"""Chats as pairs: the last assistant turn is the target, and the turns before it the source."""

import itertools
import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from beam_jobs.readers.rows import Reject, escaped
from beam_jobs.readers.tables.cells import json_of
from beam_jobs.readers.tables.columns import CHAT_SOURCE, CHAT_TARGET, fold
from beam_jobs.readers.tables.table import BadCell, Record, Table

_LOG = logging.getLogger(__name__)
_NAMES = ("messages", "conversations", "conversation", "chat")
_ROLES = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(
        ["assistant", "gpt", "chatgpt", "bard", "bing", "bot", "model", "function_call"],
        "assistant",
    ),
}


class _Turn(NamedTuple):
    role: str
    """`system`, `assistant`, or `user` for all others, tools among them."""
    message: Mapping[str, Any]

    @property
    def calls(self) -> bool:
        role = self.message.get("role") or self.message.get("from")
        return role == "function_call" or bool(_calls(self.message))


class _Unreadable(Exception):
    """A turn that cannot be put as text."""


def is_chat(value: Any) -> bool:
    """Whether `value` is a list of turns, in OpenAI's form or ShareGPT's."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and (
        {"role", "content"} <= first.keys() or {"from", "value"} <= first.keys()
    )


def holds_chat(row: Mapping[str, Any]) -> bool:
    return any(fold(name) in _NAMES and is_chat(cell) for name, cell in row.items())


def chat_column(table: Table) -> str | None:
    named = (name for name in table.columns if fold(name.rpartition(".")[2]) in _NAMES)
    return next((name for name in named if any(map(is_chat, table.examples(name)))), None)


def system_turns(table: Table, column: str) -> Iterator[list[str]]:
    """The words of each row's system turns."""
    for record in table.records([column, "system"]):
        if isinstance(record, Record):
            try:
                turns = _turns(record.cells, column)
                yield [w for t in turns if t.role == "system" for w in _content(t.message).split()]
            except _Unreadable:
                continue  # it is rejected when it is read as a pair


class ChatTable(Table):
    """A table with two more columns, made of the chat in its `column`."""

    def __init__(
        self,
        table: Table,
        column: str,
        pairs: bool,
        keeps_system: Callable[[], bool],
        takes_calls: bool | None,
    ) -> None:
        """Unless `pairs` are read, a chat that ends with another's turn still awaits its answer."""
        self._table, self._column = table, column
        self._pairs, self._keeps_system = pairs, keeps_system
        self.file, self.is_empty, self.first_damage = table.file, False, table.first_damage
        self.columns = [*table.columns, CHAT_SOURCE, CHAT_TARGET]
        self.facts = table.facts | {"chat": column}
        self.objects, self.is_padded = table.objects, table.is_padded
        self._takes_calls = takes_calls

    def sample(self, wanted: Sequence[str]) -> Sequence[Mapping[str, Any]]:
        return self._table.sample(wanted)

    def examples(self, column: str) -> Iterator[Any]:
        if column not in (CHAT_SOURCE, CHAT_TARGET):
            return self._table.examples(column)
        chats = self._table.examples(self._column)
        return (self._cell({self._column: chat}, column) for chat in chats)

    def records(self, wanted: Sequence[str]) -> Iterator[Record | Reject]:
        made = [name for name in (CHAT_SOURCE, CHAT_TARGET) if name in wanted]
        warns = self._pairs and self._takes_calls is None and CHAT_TARGET in made
        for row in self._table.records([*wanted, self._column, "system"] if made else wanted):
            if isinstance(row, Record) and made:
                cells = {name: self._cell(row.cells, name) for name in made}
                row = Record(row.line, {**row.cells, **cells})
                warns = warns and not self._warn_of_calls(row)
            yield row

    def _warn_of_calls(self, row: Record) -> bool:
        """Whether a reply follows the row's calls, which is then said."""
        if isinstance(row.cells[CHAT_TARGET], BadCell):
            return False
        calls = [t.calls for t in _turns(row.cells, self._column) if t.role == "assistant"]
        if found := any(calls) and not calls[-1]:
            _LOG.warning(
                "%s, line %d: the chats hold tool calls that are not the targets, since a reply "
                "follows them. To train on the calls, add --set read.tool_calls=true.",
                escaped(self.file),
                row.line,
            )
        return found

    def _cell(self, cells: Mapping[str, Any], name: str) -> str | list[str]:
        try:
            turns = _turns(cells, self._column)
            answers = [i for i, turn in enumerate(turns) if turn.role == "assistant"]
            answered = bool(answers) and (self._pairs or answers[-1] == len(turns) - 1)
            end = answers[-1] if answered else len(turns)
            if answered and self._takes_calls:
                end = max((i for i in answers if turns[i].calls), default=end)
                if name == CHAT_TARGET and not turns[end].calls:
                    return "[]"
            if name == CHAT_TARGET:
                return self._text(turns[end]) if answered else ""
            kept = (turn for turn in turns[:end] if turn.role != "system" or self._keeps_system())
            return [self._text(turn) for turn in kept]
        except _Unreadable as error:
            return BadCell(error)

    def _text(self, turn: _Turn) -> str:
        """What the turn says or, if it calls tools, the calls as JSON."""
        if not (calls := _calls(turn.message)):
            return _content(turn.message)
        try:
            calls = json.loads(calls) if isinstance(calls, str) else calls
            made = [
                _call(x, self.is_padded) for x in (calls if isinstance(calls, list) else [calls])
            ]
            return json.dumps(made if made[1:] else made[0], ensure_ascii=False, allow_nan=False)
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            raise _Unreadable("a tool call needs a name, and arguments in JSON") from None


def _turns(cells: Mapping[str, Any], column: str) -> list[_Turn]:
    messages = cells.get(column)
    if not isinstance(messages, list) or not all(isinstance(m, dict) for m in messages):
        raise _Unreadable(f"{column!r} is not a list of turns")
    beside = [{"role": "system", "content": cells["system"]}] if cells.get("system") else []
    return [
        _Turn(_ROLES.get(str(m.get("role") or m.get("from")).lower(), "user"), m)
        for m in itertools.chain(beside, messages)
    ]


def _content(message: Mapping[str, Any]) -> str:
    content = message.get("content") or message.get("value") or []
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    if not all(isinstance(text, str) for text in texts):
        raise _Unreadable("a turn holds something other than text, such as an image")
    return "\n".join(map(str, texts))


def _calls(message: Mapping[str, Any]) -> Any:
    return message.get("tool_calls") or message.get("function_call")


def _call(call: Mapping[str, Any], padded: bool) -> dict[str, Any]:
    function = call.get("function") or call
    name, arguments = function["name"].strip(), function.get("arguments") or {}
    text = arguments if isinstance(arguments, str) else json_of(arguments, padded)
    return {"name": name, "arguments": json.loads(text)}
