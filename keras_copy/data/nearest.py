"""Finding the texts that are most like another. Imports no TensorFlow."""

from collections.abc import Iterator, Sequence

import numpy as np

_READ = 300  # characters of a text
_ROWS_AT_ONCE = 200


class Nearest:
    """By TF-IDF over runs of characters, which needs no word boundaries."""

    def __init__(self, texts: Sequence[str]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._vectorizer = TfidfVectorizer(
            analyzer="char", ngram_range=(2, 4), sublinear_tf=True, dtype=np.float32
        )
        self._known = self._vectorizer.fit_transform(map(_framed, texts)).T.tocsr()

    def to(self, texts: Sequence[str], count: int) -> Iterator[list[int]]:
        """For each of the `texts`, the indices of the `count` likest known ones, the best first."""
        for start in range(0, len(texts), _ROWS_AT_ONCE):
            asked = self._vectorizer.transform(map(_framed, texts[start : start + _ROWS_AT_ONCE]))
            for likeness in (asked @ self._known).toarray():
                best = np.sort(np.argpartition(-likeness, min(count, len(likeness)) - 1)[:count])
                yield best[np.argsort(-likeness[best], kind="stable")].tolist()


def _framed(text: str) -> str:
    """So that one character has runs too."""
    return f" {text[:_READ]} "
