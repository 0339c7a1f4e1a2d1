"""The list of word pieces: learned from counts of words, or read from a `vocab.txt`."""

from collections import Counter

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike, read_lines
from keras_copy.text.tokens.characters import JOINER, Class, fold, token_class

MOST_WORDS = 50_000
"""Pieces are learned from this many of the commonest words."""


def commonest(words: Counter[str]) -> Counter[str]:
    """The words that `learn_pieces` looks at. It can be applied to parts of the counts first."""
    ranked = sorted(filter(_is_run, words), key=lambda word: (-words[word], word))
    return Counter({word: words[word] for word in ranked[:MOST_WORDS]})


def learn_pieces(words: Counter[str], size: int, least: int) -> tuple[str, ...]:
    """About `size` pieces of folded words. All but single characters were counted `least` times."""
    from tensorflow_text.tools.wordpiece_vocab.wordpiece_tokenizer_learner_lib import learn

    counted = list(commonest(words).items())
    if max((count for _, count in counted), default=0) <= least:
        letters = {character for word, _ in counted for character in word} | set("a")
        return tuple(sorted(joiner + letter for letter in letters for joiner in ("", JOINER)))
    # The learner's search can end one below its lower bound.
    return tuple(sorted(learn(counted, size, [], lower_thresh=least + 1, joiner=JOINER)))


def read_pieces(path: PathLike) -> tuple[str, ...]:
    """The folded entries of a `vocab.txt` that can be part of a word."""
    folded = {fold(line.strip()) for line in read_lines(path)}
    pieces = sorted(piece for piece in folded if _is_run(piece.removeprefix(JOINER)))
    if not any(piece.startswith(JOINER) for piece in pieces):
        raise InputError(
            f"{path} is not a WordPiece vocabulary. Give one piece a line, with {JOINER} before "
            "those that go on with a word."
        )
    return tuple(pieces)


def _is_run(word: str) -> bool:
    return bool(word) and all(Class.LETTER <= token_class(c) <= Class.DIGIT for c in word)
