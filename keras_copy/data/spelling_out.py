"""A target as steps that write it exactly: what has no word of its own is spelled out in bytes."""

from collections.abc import Mapping
from typing import NamedTuple

from keras_copy.text.tokens.tokenizer import Gap
from keras_copy.text.tokens.words import PLAIN_GAPS, Words
from keras_copy.text.vocabulary.ids import BYTE_IDS, UNK
from keras_copy.text.vocabulary.lexicon import Case
from keras_copy.text.vocabulary.vocabulary import Vocabulary


class Step(NamedTuple):
    """One step's labels, each of which is the feature target_NAME."""

    words: int
    cases: int = 0
    gaps: int = Gap.NONE
    spellings: int = 0
    spacings: int = 0


class ExactLabeller:
    """Rewrites the labels that the graph gave to a pair's tokens."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        words = vocabulary.spellings[: vocabulary.needed]
        self._ids: Mapping[str, int] = {word: i for i, word in enumerate(words)}

    def relabel(self, source: dict, target: dict, source_text: Words, target_text: Words) -> None:
        """Change the rows `source` and `target` in place.

        A spacing is 0 for a gap that is nothing, a space or a line feed. Each other gap has a
        number of its own within the pair.
        """
        spacings = dict.fromkeys(PLAIN_GAPS, 0)
        source["source_spacings"] = [
            spacings.setdefault(gap, len(spacings)) for gap in ["", *source_text.gaps()[1:-1]]
        ]
        as_in_source = set(zip(source["source_words"], source["source_spellings"], strict=True))
        in_source, private = set(source["source_words"]), target_text.private()
        spelled = target_text.spelled()
        writable = [
            self._is_writable(word, cases, token, word in in_source)
            or (word, spelling) in as_in_source
            for word, cases, spelling, token in zip(
                *(target[f"target_{x}"] for x in ("words", "cases", "spellings")),
                spelled,
                strict=True,
            )
        ]
        gaps, copyable = target_text.gaps(), target_text.gaps_copied_from(source_text)
        steps: list[Step] = []
        for index, (token, gap) in enumerate(zip(spelled, gaps, strict=False)):
            step = Step(*(target[f"target_{name}"][index] for name in Step._fields[:-1]))
            if copyable[index] and writable[index]:
                step = step._replace(spacings=spacings[gap])
            elif gap not in PLAIN_GAPS or (gap and not index):
                steps += self._white_space(gap)
                step = step._replace(gaps=Gap.NONE)
            if writable[index] or (index in private and step.words not in in_source):
                steps.append(step)
            else:
                first, *rest = _bytes(token)
                steps += [first._replace(gaps=step.gaps), *rest]
        if not target["truncated"]:
            steps += self._white_space(gaps[-1])
        for name, values in zip(Step._fields, zip(*steps, strict=True), strict=True):
            target[f"target_{name}"] = list(map(int, values))

    def _is_writable(self, word: int, cases: int, token: str, in_source: bool) -> bool:
        """Whether the word can be had, and one of the cases that need no source writes it."""
        if word >= self._vocabulary.generable:
            cases &= ~(1 << Case.USUAL)
        if "ß" in token:  # Its capital is SS.
            cases &= ~(1 << Case.UPPER)
        return cases > 0 and (in_source or UNK < word < self._vocabulary.needed)

    def _white_space(self, gap: str) -> list[Step]:
        return [Step(self._ids[gap], 1 << Case.USUAL)] if gap in self._ids else _bytes(gap)


def _bytes(text: str) -> list[Step]:
    """No output can hold NUL, which is UNK, or a lone surrogate, which is a question mark."""
    content = text.encode(errors="replace") if "\0" not in text else b"\0"
    return [Step(BYTE_IDS[value - 1] if value else UNK) for value in content]
