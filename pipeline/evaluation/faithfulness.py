"""Whether outputs hold numbers or names that their sources lack. Imports no TensorFlow.

It reads finished text by patterns of its own, and so checks grounding from the outside.
"""

from collections.abc import Container, Sequence

import regex

from keras_copy.text.tokens.characters import HYPHENS, MAGNITUDES, SEPARATORS, fold
from keras_copy.text.tokens.patterns import WORD, tokenize

_LETTER = r"[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}ー]]"
_DIGIT = r"[\p{N}--\p{Han}]"
_HYPHEN = f"[{regex.escape(HYPHENS)}]"
_PART = f"(?={_LETTER}*?{_DIGIT}){_LETTER}++"  # a token with a digit in it
_SIGN = rf"(?:(?<![{MAGNITUDES}%)]){_HYPHEN}|(?<!\S)\.)(?={_DIGIT})"
_NUMBER = regex.compile(
    f"(?<!{_LETTER})(?:{_SIGN}|{_LETTER}++{_HYPHEN})?{_PART}"
    f"(?:(?:(?<={_DIGIT})[{SEPARATORS}](?={_DIGIT})|{_HYPHEN}){_PART})*"
    f"(?:(?<={_DIGIT})[{MAGNITUDES}]{{1,2}})?",
    regex.VERSION1,
)
_PARTS_MEET = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")


def numbers(text: str) -> list[str]:
    """The whole numbers and codes of a text, with case and width folded."""
    return _NUMBER.findall(fold(text.replace("，", "、")))  # A Chinese comma parts two numbers.


def invented(
    outputs: Sequence[str], sources: Sequence[str], common: Container[str], names: Sequence[str]
) -> dict[str, float]:
    """The percentage of outputs with a number, and with a name, that is not in their source.

    A name is one of `names`, or a word with no digit that is not in `common`.
    """
    listed = [_spaced(name) for name in names]
    with_number = with_name = 0
    for output, source in zip(outputs, sources, strict=True):
        with_number += not set(numbers(output)) <= set(numbers(source))
        written, given = _spaced(output), _spaced(source)
        known = {*given.split(), *_spaced(_PARTS_MEET.sub(" ", source)).split()}
        with_name += any(name in written and name not in given for name in listed) or any(
            _is_rare(word, common, known) for word in WORD.findall(output)
        )
    return {
        "invented_numbers": 100 * with_number / len(outputs),
        "invented_names": 100 * with_name / len(outputs),
    }


def _is_rare(word: str, common: Container[str], known: Container[str]) -> bool:
    """GetWeather is not, if get and weather are not, since a model writes it in those parts."""

    def has_rare(text: str) -> bool:
        return any(x.isalpha() and x not in common and x not in known for x in tokenize(fold(text)))

    return has_rare(word) and has_rare(_PARTS_MEET.sub(" ", word))


def _spaced(text: str) -> str:
    return f" {' '.join(tokenize(fold(text)))} "
