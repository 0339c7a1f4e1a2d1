"""The texts of JSON numbers, within bounds."""

import operator
from decimal import Decimal
from functools import lru_cache

from keras_copy.tasks.extraction.schema.automata import Automaton
from keras_copy.tasks.extraction.schema.regular_expressions import compile_pattern

BOUNDS = {
    "minimum": operator.ge,
    "exclusiveMinimum": operator.gt,
    "maximum": operator.le,
    "exclusiveMaximum": operator.lt,
}
Bounds = tuple[tuple[str, float], ...]
"""Keywords of `BOUNDS`, each with its number."""

_MOST_DIGITS = 20
_INTEGER = f"-?(0|[1-9][0-9]{{0,{_MOST_DIGITS - 1}}})"
_FRACTION = r"(\.[0-9]+)?"
_EXPONENT = "([eE][-+]?[0-9]{1,2})?"
_EXACT = r"-?([0-9]+|[0-9.]{1,16})"
"""A reader tells apart any two fractions of 15 digits, so it rounds none onto a bound."""
_NEGATIVE_ZERO = r"-[0.]*"


@lru_cache(maxsize=256)
def number_texts(integer: bool, bounds: Bounds = ()) -> Automaton:
    """A number with bounds has no exponent, so its digits can be compared as they come."""
    if not bounds:
        return compile_pattern(_INTEGER if integer else _INTEGER + _FRACTION + _EXPONENT)
    shape = [_INTEGER if integer else _INTEGER + _FRACTION, _EXACT, _NEGATIVE_ZERO]
    texts = Automaton.combine(list(map(compile_pattern, shape)), lambda x: x == [True, True, False])
    for keyword, bound in bounds:
        texts = _within(texts, keyword, bound)
    return texts


def _within(texts: Automaton, keyword: str, bound: float) -> Automaton:
    limit = Decimal(10) ** _MOST_DIGITS
    digits = f"{min(abs(Decimal(repr(bound))), limit):f}"
    whole, _, fraction = digits.partition(".")
    digits = f"{whole}.{fraction.rstrip('0')}"
    equal = digits.replace(".", r"\.") + "0*" if digits[-1] != "." else whole + r"(\.0*)?"
    further = [f"[0-9]{{{len(whole) + 1},}}.*", digits.replace(".", r"\.") + "0*[1-9].*"]
    for at, digit in enumerate(digits):
        if digit not in ".9":
            rest = f"[0-9]{{{max(len(whole) - at - 1, 0)}}}.*"
            further.append(digits[:at].replace(".", r"\.") + f"[{int(digit) + 1}-9]{rest}")

    def holds(matched: list) -> bool:
        is_number, negative, is_equal, is_further = matched
        if negative != (bound < 0):
            order = -1 if negative else 1
        else:
            order = (0 if is_equal else 1 if is_further else -1) * (-1 if negative else 1)
        return is_number and BOUNDS[keyword](order, 0)

    parts = ["-.*", f"-?{equal}", f"-?({'|'.join(further)})"]
    return Automaton.combine([texts, *map(compile_pattern, parts)], holds)
