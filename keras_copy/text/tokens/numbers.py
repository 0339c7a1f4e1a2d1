"""Numbers as people write them: −5, .5, 1,299.00 or １２. Imports no TensorFlow."""

import re
from functools import cache
from typing import Literal, NamedTuple

from keras_copy.text.tokens.characters import HYPHENS, MAGNITUDES, fold

SIGNS = HYPHENS + "+"
GROUPING = "'"
"""It parts thousands, as does whichever of the point and the comma is no decimal mark."""
JOINERS = ".," + GROUPING + SIGNS + MAGNITUDES
_CLAUSE_END = re.compile(r"，(?!\d{3}(?!\d))")


class NumberStyle(NamedTuple):
    """How a data set writes them."""

    joiners: str = JOINERS
    """The folded characters that are part of a number beside which they stand."""
    decimal: Literal[".", ",", ""] = "."
    """The decimal mark. There is none if the data has both, so that neither can be read."""

    @property
    def grouping(self) -> str:
        return GROUPING + {".": ",", ",": ".", "": ""}[self.decimal]

    def find(self, text: str) -> list[re.Match[str]]:
        """Its numbers, as `inside_numbers` joins them. The matches are in the folded text."""
        return [*_joined(self.joiners).finditer(fold(_CLAUSE_END.sub(" ", text)))]

    def as_json(self, token: str) -> str | None:
        """The number that a token is, if it is one."""
        if not (found := _number(self.decimal, self.grouping).fullmatch(fold(token))):
            return None
        sign, whole, fraction = found.groups("")
        whole = re.sub("[^0-9]", "", whole).lstrip("0") or "0"
        return "-" * (sign not in ("", "+")) + whole + "." * bool(fraction) + fraction

    def value_of(self, token: str) -> float | None:
        text = self.as_json(token)
        return None if text is None else float(text) if "." in text else int(text)


def places_of_number(value: float, text: str) -> list[re.Match[str]]:
    """Where `text` has it, by any style."""
    for style in NumberStyle(), NumberStyle(decimal=","), NumberStyle(joiners=""):
        if found := [x for x in style.find(text) if style.value_of(x[0]) == value]:
            return found
    return []


@cache
def _number(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{3}})+|[0-9]*"
    point = re.escape(decimal) or "(?!)"
    return re.compile(rf"([{SIGNS}]?)(?=.*[0-9])({whole})(?:{point}([0-9]+))?")


@cache
def _joined(joiners: str) -> re.Pattern[str]:
    def among(characters: str) -> str:
        kept = re.escape("".join(x for x in characters if x in joiners))
        return f"[{kept}]" if kept else "(?!)"

    after_word = r"(?<![^\W_\u2e80-\u9fff])(?<![.%)])"
    lead = f"(?:{after_word}{among(SIGNS)}?{among('.')}?)?"
    return re.compile(rf"{lead}\d+(?:{among('.,' + GROUPING)}\d+)*{among(MAGNITUDES)}?")
