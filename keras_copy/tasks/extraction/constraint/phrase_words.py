"""The words by which a model writes the phrases of a grammar."""

from collections.abc import Iterable
from typing import NamedTuple

from keras_copy.tasks.extraction.schema.grammar import MOST_CHARACTERS
from keras_copy.text.tokens.tokenizer import Tokenizer
from keras_copy.text.tokens.words import in_batches, split_words
from keras_copy.text.vocabulary.ids import BYTE_IDS, UNK
from keras_copy.text.vocabulary.vocabulary import Vocabulary

Word = int | str
"""An id, or the folded text of a word that has none and so can only be copied."""


class Token(NamedTuple):
    """A token of a phrase."""

    word: Word
    stand_in: tuple[int, ...]
    """If the word cannot be generated, what a training target has for it: its bytes, or UNK."""
    end: int = 0
    """Where it ends in the phrase."""

    @property
    def forced(self) -> int:
        """The word to write when there is no choice."""
        return self.word if isinstance(self.word, int) else self.stand_in[0]


class PhraseWords:
    """For a model that can generate the ids below `generable`."""

    def __init__(self, vocabulary: Vocabulary, tokenizer: Tokenizer, generable: int) -> None:
        self._ids = {word: index for index, word in enumerate(vocabulary.words)}
        self._tokenizer = tokenizer._replace(characters=MOST_CHARACTERS, tokens=MOST_CHARACTERS)
        self._generable = generable
        self._has_bytes = vocabulary.lossless and generable >= BYTE_IDS.stop

    def token(self, folded: str, spelled: str, end: int = 0) -> Token:
        word = self._ids.get(folded, folded)
        if isinstance(word, int) and word < self._generable:
            return Token(word, (), end)
        in_bytes = tuple(BYTE_IDS[value - 1] for value in spelled.encode(errors="replace"))
        return Token(word, in_bytes if self._has_bytes else (UNK,), end)

    def split(self, phrases: Iterable[str]) -> dict[str, list[Token]]:
        tokens = {}
        for batch in in_batches([(text, "") for text in sorted(set(phrases), key=len)]):
            texts = [text for text, _ in batch]
            for text, words in zip(texts, split_words(texts, self._tokenizer), strict=True):
                # The tokens of a text that composing has changed say nothing of places in it.
                ends = words.end if words.text == text else [0] * len(words.end)
                tokens[text] = list(map(self.token, words.folded(), words.spelled(), ends))
        return tokens
