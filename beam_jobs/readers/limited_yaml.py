"""Reading YAML within limits, which are checked before any value is built."""

from dataclasses import dataclass
from typing import Any

import yaml

MOST_BYTES = 16 << 20
MOST_VALUES = 500_000
MOST_DEPTH = 20
MOST_ALIASED = 100_000
"""Characters that all aliases together may stand for."""
_LONGEST_NUMBER = 100
_TOO_DEEP = f"values are nested more than {MOST_DEPTH} deep"


@dataclass
class _Extent:
    """Of a value, with its aliases written out."""

    anchor: str | None = None
    characters: int = 1
    depth: int = 0


class _TypedLoader(yaml.CSafeLoader):
    """Says where a value is that looks like a number or a date, and is none."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        kind = node.tag.rpartition(":")[2]
        if kind in ("int", "float") and len(node.value) > _LONGEST_NUMBER:
            raise _fault(f"a number has more than {_LONGEST_NUMBER} digits", node)
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError):
            problem = f"YAML takes the value for a {kind}, which it is not (text needs quotes)"
            raise _fault(problem, node) from None


class PastLimit(yaml.MarkedYAMLError):
    """Valid YAML, perhaps, but too much of it."""


def load_yaml(content: str | bytes, as_text: bool = False) -> Any:
    """The one document in `content`. `as_text` keeps `no` and `007` as they were written."""
    _check(content)
    return yaml.load(content, yaml.CBaseLoader if as_text else _TypedLoader)


def compose_yaml(content: str) -> yaml.Node | None:
    """The document as nodes, which know their lines."""
    _check(content)
    return yaml.compose(content, yaml.CBaseLoader)


def _check(content: str | bytes) -> None:
    try:
        _check_limits(content)
    except yaml.scanner.ScannerError as error:
        if "nesting depth" in str(error):  # The scanner looks ahead, and met its own limit first.
            raise PastLimit(problem=_TOO_DEEP, problem_mark=error.problem_mark) from None
        raise


def _check_limits(content: str | bytes) -> None:
    """The parser's events come one by one, without recursion and without following aliases."""
    anchors: dict[str | None, _Extent] = {}
    around, values, aliased = [_Extent()], 0, 0
    for event in yaml.parse(content, yaml.CBaseLoader):
        values += isinstance(event, yaml.NodeEvent)
        ended = None
        if isinstance(event, yaml.CollectionStartEvent):
            around.append(_Extent(event.anchor, depth=1))
        elif isinstance(event, yaml.CollectionEndEvent):
            ended = around.pop()
        elif isinstance(event, yaml.ScalarEvent):
            ended = _Extent(event.anchor, 1 + len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            if (ended := anchors.get(event.anchor)) is None:
                raise _fault(f"the alias *{event.anchor} names no value that ends before it", event)
            aliased += ended.characters
        if ended:
            anchors[ended.anchor] = ended
            around[-1].characters += ended.characters
            around[-1].depth = max(around[-1].depth, 1 + ended.depth)
        if len(around) - 1 + (ended.depth if ended else 0) > MOST_DEPTH:
            raise _fault(_TOO_DEEP, event, PastLimit)
        if aliased > MOST_ALIASED:
            raise _fault(f"aliases stand for over {MOST_ALIASED:,} characters", event, PastLimit)
        if values > MOST_VALUES:
            raise _fault(f"there are more than {MOST_VALUES:,} values", event, PastLimit)


def _fault(
    problem: str, at: Any, kind: type[yaml.MarkedYAMLError] = yaml.MarkedYAMLError
) -> yaml.MarkedYAMLError:
    return kind(problem=problem, problem_mark=at.start_mark)
