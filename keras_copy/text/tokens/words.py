"""The graph's tokens as Python strings, for counting words and labelling pairs."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.errors import InputError
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.text.tokens.characters import JOINER, fold
from keras_copy.text.tokens.patterns import EMAIL, LONG_NUMBER
from keras_copy.text.tokens.tokenizer import Tokenizer, decode_text, tokenize

Dictionary = Mapping[str, Sequence[str]]
Pair = tuple[str, str]
PLAIN_GAPS = ("", " ", "\n")
"""What a model can put before any token."""

_THREE_DIGITS = re.compile(r"\d\d\d")
_BATCH_CHARACTERS = 200_000


class Words(NamedTuple):
    """The tokens of one text, after truncation."""

    text: str
    begin: list[int]
    end: list[int]
    continues: Sequence[bool] = ()
    """Which tokens go on with a word, if any can."""

    def spelled(self) -> list[str]:
        tokens = [self.text[b:e] for b, e in zip(self.begin, self.end, strict=True)]
        if self.continues:
            return [JOINER * on + token for token, on in zip(tokens, self.continues, strict=True)]
        return tokens

    def folded(self) -> list[str]:
        return self._replace(text=fold(self.text)).spelled()

    def gaps(self) -> list[str]:
        """What stands before each token, and after the last."""
        bounds = zip([0, *self.end], [*self.begin, len(self.text)], strict=True)
        return [self.text[end:begin] for end, begin in bounds]

    def gaps_copied_from(self, source: "Words") -> list[bool]:
        """Which tokens follow a gap that is not plain, but that `source` has before them too."""
        gaps = self.gaps()[:-1]
        if all(gap in PLAIN_GAPS for gap in gaps):
            return [False] * len(gaps)
        theirs = set(zip(source.gaps()[1:], source.folded()[1:], strict=False))
        return [
            index > 0
            and gap not in PLAIN_GAPS
            and len(gap) <= LONGEST_TOKEN
            and "\0" not in gap
            and (gap, token) in theirs
            for index, (gap, token) in enumerate(zip(gaps, self.folded(), strict=True))
        ]

    def private(self) -> set[int]:
        """Indices of the words in e-mail addresses and long numbers, which are only ever copied."""
        text = fold(self.text[: self.end[-1]]) if self.end else ""
        if "@" not in text and not _THREE_DIGITS.search(text):
            return set()
        found = [*LONG_NUMBER.finditer(text), *(EMAIL.finditer(text) if "@" in text else ())]
        inside = {at for match in found for at in range(*match.span())}
        if not inside:
            return set()
        return {
            i
            for i, (begin, end) in enumerate(zip(self.begin, self.end, strict=True))
            if not inside.isdisjoint(range(begin, end)) and any(map(str.isalnum, text[begin:end]))
        }


def split_words(texts: Sequence[str], tokenizer: Tokenizer) -> list[Words]:
    """Tokenize texts in one batch."""
    if not texts:
        return []
    texts = as_read(texts, tokenizer)
    count, *fields = (x.numpy() for x in _spans(tokenizer)(to_strings(texts)))
    return list(map(Words, texts, *(unpadded(field, count) for field in fields)))


def split_all(texts: Sequence[str], tokenizer: Tokenizer) -> Iterator[Words]:
    """Tokenize any number of texts, in order of their length."""
    for batch in in_batches([(text, "") for text in sorted(texts, key=len)]):
        yield from split_words([text for text, _ in batch], tokenizer)


def as_read(texts: Sequence[str], tokenizer: Tokenizer) -> Sequence[str]:
    """The texts that a token's span can be cut from: composed, if the graph composes them."""
    return [unicodedata.normalize("NFC", text) for text in texts] if tokenizer.lossless else texts


def unpadded(array: np.ndarray, count: np.ndarray) -> list[list[int]]:
    """The first `count` values of each row."""
    values = array[np.arange(array.shape[1]) < count[:, None]].tolist()
    return [values[a:b] for a, b in pairwise([0, *count.cumsum().tolist()])]


def to_strings(texts: Sequence[str]) -> tf.Tensor:
    """string[batch]. A lone surrogate becomes one question mark, so that spans stay right."""
    return tf.constant([text.encode(errors="replace") for text in texts], tf.string)


def size(pair: Pair) -> int:
    """Pairs in order of size make batches with little padding."""
    return len(pair[0]) + len(pair[1])


def in_batches(pairs: Sequence[Pair]) -> Iterator[Sequence[Pair]]:
    """Cut pairs into batches whose padded size is bounded."""
    start = longest = 0
    for index, length in enumerate(map(size, pairs)):
        longest = max(longest, length)
        if index > start and longest * (index + 1 - start) > _BATCH_CHARACTERS:
            yield pairs[start:index]
            start, longest = index, length
    if start < len(pairs):
        yield pairs[start:]


class FoldedDictionary(dict[str, list[str]]):
    """A dictionary's entries from one token to one token, by folded source word."""

    @classmethod
    def of(cls, dictionary: Dictionary | None, tokenizer: Tokenizer) -> "FoldedDictionary":
        if isinstance(dictionary, cls):
            return dictionary
        if dictionary and tokenizer.cuts_words:
            raise InputError(
                "A dictionary translates whole words. Set text.unit to words or spaces."
            )
        folded = cls()
        entries = [(word, t) for word, options in (dictionary or {}).items() for t in options]
        for batch in in_batches(entries):
            sides = (split_words(side, tokenizer) for side in zip(*batch, strict=True))
            for word, translation in zip(*sides, strict=True):
                if len(word.begin) == len(translation.begin) == 1:
                    folded.setdefault(word.folded()[0], []).extend(translation.spelled())
        return folded


@lru_cache(maxsize=16)
def _spans(tokenizer: Tokenizer) -> Callable[[tf.Tensor], tuple[tf.Tensor, ...]]:
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def spans(strings: tf.Tensor) -> tuple[tf.Tensor, ...]:
        tokens = tokenize(decode_text(strings, tokenizer), tokenizer)
        begin, end = map(tokens.text.in_input, (tokens.begin, tokens.end))
        fields = tf.math.count_nonzero(tokens.end, 1), begin, end
        return (*fields, tokens.continues) if tokenizer.cuts_words else fields

    return spans
