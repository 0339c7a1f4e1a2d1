"""The scores for JSON by tool and by field, and the kinds of mistakes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from keras_copy.tasks.extraction.schema.inference import find_tags
from keras_copy.text.json_values import Path, container_in, leaves, same_json
from pipeline import metrics

_MOST_TOOLS, _MOST_FIELDS = 50, 60
_NO_TOOL = "(no tool)"


class ToolScores(NamedTuple):
    """Of the rows whose target calls the tool. `chosen` is the share whose output does too."""

    name: str
    rows: int
    chosen: float
    json_match: float
    field_f1: float


class FieldScores(NamedTuple):
    """`values` counts the targets'. A share of nothing is None."""

    name: str
    values: int
    precision: float | None
    recall: float | None
    f1: float


@dataclass(frozen=True)
class Breakdown:
    """Each list has the commonest first."""

    tools: list[ToolScores]
    fields: list[FieldScores]


class _Row(NamedTuple):
    source: str
    target: str
    output: str
    wanted_tool: str
    found_tool: str


def break_down(rows: Sequence[tuple[str, str, str]]) -> Breakdown:
    """For (source, target, output) rows."""
    named = _named(rows)
    return Breakdown(_by_tool(named), _by_field(named))


def _named(rows: Sequence[tuple[str, str, str]]) -> list[_Row]:
    tags = find_tags((source, target) for source, target, _ in rows)
    tag = tags.get((), tags.get((None,)))
    return [_Row(*row, _tool_of(row[1], tag), _tool_of(row[2], tag)) for row in rows]


def _tool_of(text: str, tag: str | None) -> str:
    """The tool that a call names, or those of a list of calls."""

    def name(call: Any) -> Any:
        return call.get(tag or "name") if tag or "arguments" in call else None

    value = container_in(text)
    calls = [x for x in (value if isinstance(value, list) else [value]) if isinstance(x, dict)]
    return " + ".join(sorted({x for x in map(name, calls) if isinstance(x, str)})) or _NO_TOOL


def _by_tool(rows: Sequence[_Row]) -> list[ToolScores]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.wanted_tool].append(row)
    if groups.keys() == {_NO_TOOL}:
        return []
    scores = [
        ToolScores(
            name=name,
            rows=len(group),
            chosen=100 * sum(row.found_tool == name for row in group) / len(group),
            json_match=100 * sum(same_json(row.output, row.target) for row in group) / len(group),
            field_f1=metrics.field_f1([r.output for r in group], [[r.target] for r in group]),
        )
        for name, group in groups.items()
    ]
    return sorted(scores, key=lambda tool: (-tool.rows, tool.name))[:_MOST_TOOLS]


def _by_field(rows: Sequence[_Row]) -> list[FieldScores]:
    wanted, found, shared = (Counter[str]() for _ in range(3))
    for row in rows:
        ours, theirs = _leaves(row.output), _leaves(row.target)
        for counter, pairs in [(wanted, theirs), (found, ours), (shared, ours & theirs)]:
            counter.update(_name(path) for path, _ in pairs)
    return [
        FieldScores(
            name=name,
            values=wanted[name],
            precision=100 * shared[name] / found[name] if found[name] else None,
            recall=100 * shared[name] / wanted[name] if wanted[name] else None,
            f1=200 * shared[name] / (wanted[name] + found[name]),
        )
        for name in sorted(wanted | found, key=lambda name: (-wanted[name], name))[:_MOST_FIELDS]
    ]


def mistakes(source: str, target: str, output: str) -> Iterator[str]:
    """Their kinds, the most telling first. A wrong tool explains all else."""
    (row,) = _named([(source, target, output)])
    if same_json(output, target):
        return
    if container_in(output) is None:
        yield "not JSON" if output else "declined, or no output"
        return
    if row.wanted_tool != row.found_tool:
        yield f"{row.wanted_tool} taken for {row.found_tool}"
        return
    ours, theirs = _leaves(output), _leaves(target)
    missing, extra = dict(sorted(theirs - ours, key=str)), dict(sorted(ours - theirs, key=str))
    for path, value in missing.items():
        moved = next((other for other, found in extra.items() if found == value), path)
        if _name(moved) != _name(path):
            del extra[moved]
            yield f"{_name(path)} taken for {_name(moved)}"
        elif extra.pop(path, None) is not None:
            yield f"{_name(path)} has a wrong value"
        else:
            yield f"{_name(path)} is missing"
    for path in extra:
        yield f"{_name(path)} is not wanted"


def _leaves(text: str) -> set[tuple[Path, str]]:
    return leaves(container_in(text) or {})


def _name(path: Path) -> str:
    """All items of a list are one field."""
    return "".join("[]" if isinstance(s, int) else f".{s}" for s in path).removeprefix(".")
