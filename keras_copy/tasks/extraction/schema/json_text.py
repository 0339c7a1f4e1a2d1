"""Reading JSON as it is written, and writing it as models do."""

import json
import re
import unicodedata
from functools import lru_cache
from typing import Any

_CONTROLS = re.compile("[\x00-\x1f\ud800-\udfff]")
_PLAIN_KEY = re.compile(r"[\w$-]+")
_LONGEST_SHOWN = 60


class NumberText(float):
    """A fraction that keeps its text, so that 19.90 can still be copied from a source."""

    text: str

    def __new__(cls, text: str) -> "NumberText":
        number = super().__new__(cls, text)
        number.text = text
        return number


class JsonObject(dict):
    """An object, and the first key that its text has twice."""

    repeated: str | None = None

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        if len(self) < len(pairs):
            last = {key: index for index, (key, _) in enumerate(pairs)}
            self.repeated = next(key for i, (key, _) in enumerate(pairs) if last[key] != i)


def parse_as_written(text: str) -> Any:
    """Keeps how fractions are written, and which key is repeated. Raises ValueError for NaN."""

    def refuse(name: str) -> None:
        raise ValueError(f"{name} is not a number")

    try:
        return json.loads(
            text, parse_float=NumberText, parse_constant=refuse, object_pairs_hook=JsonObject
        )
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def dump(value: str | float | bool | None) -> str:
    """JSON, but that line ends, tabs and other control characters stand as they are.

    A model then copies them as it does any white space. `escape_controls` makes JSON of it.
    """
    if isinstance(value, str):
        return f'"{_escape_marks(value)}"'
    return value.text if isinstance(value, NumberText) else json.dumps(value)


def json_text(value: Any) -> str:
    """Valid JSON, which is the same for 5 and 5.0."""
    is_whole = isinstance(value, float) and value.is_integer()
    return escape_controls(json.dumps(int(value) if is_whole else value, ensure_ascii=False))


def escape(text: str) -> str:
    """`text` as the inside of a JSON string."""
    return escape_controls(_escape_marks(text))


def escape_controls(text: str) -> str:
    return _CONTROLS.sub(lambda found: json.dumps(found[0])[1:-1], text)


@lru_cache(maxsize=16)  # A source is asked for once for each of its values.
def squeezed(text: str) -> str:
    """`text` without what the search's words cannot tell: case, width and white space."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def shown(value: Any) -> str:
    """A value for a message."""
    text = escape_controls(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "..."


def below(path: str, step: str | int) -> str:
    """The path of a key or an item, as in $.arguments.rooms[0]."""
    plain = isinstance(step, str) and len(step) <= _LONGEST_SHOWN and _PLAIN_KEY.fullmatch(step)
    return f"{path}.{step}" if plain else f"{path}[{shown(step)}]"


def _escape_marks(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')
