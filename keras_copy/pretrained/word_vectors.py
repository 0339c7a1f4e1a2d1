"""Reading word vectors from a word2vec or GloVe text file. Imports no TensorFlow."""

import gzip
import zlib
from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike, local_path
from keras_copy.text.tokens.characters import fold

_LONGEST_LINE = 1 << 20


def read_vectors(path: PathLike, wanted: Container[str]) -> dict[str, np.ndarray]:
    """The vectors of the `wanted` folded words. Of a word's several cases, the first counts.

    A line is a word and its numbers, parted by spaces. word2vec's first line, which holds the
    number of words and the width, is checked. The file may be gzipped.
    """
    vectors: dict[str, np.ndarray] = {}
    promised, width, count = None, 0, 0
    for number, fields in _lines(local_path(path, "The file of vectors")):
        if not width and len(fields) == 2 and all(field.isdigit() for field in fields):
            promised, width = map(int, fields)
            continue
        width, count = width or max(len(fields) - 1, 1), count + 1
        where = f"{path}, line {number}"
        if len(fields) <= width:
            raise InputError(f"{where}: expected a word and {width} numbers. {_REMEDY}")
        # A few of GloVe's words hold spaces, and word2vec may cut one inside a character.
        word = fold(b" ".join(fields[:-width]).decode(errors="replace"))
        if count == 1 or (word in wanted and word not in vectors):
            vector = _numbers(fields[-width:], where)
            if word in wanted:
                vectors[word] = vector
    if promised not in (None, count):
        raise InputError(f"{path} has {count:,} of its {promised:,} words. Copy it again.")
    if not vectors:
        raise InputError(f"{path} has no word of the vocabulary. Give vectors of your language.")
    return vectors


def fit_vectors(vectors: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`vectors` in the width and scale of the rows `table`, which they are to replace.

    Wider ones keep their principal components. Narrower ones leave the other columns as they are.
    """
    width = table.shape[1]
    if vectors.shape[1] > width:
        centred = vectors - vectors.mean(0)
        _, directions = np.linalg.eigh(centred.T @ centred)
        vectors = centred @ directions[:, : -width - 1 : -1]
    scale = np.sqrt(np.mean(table**2) / max(np.mean(vectors**2), 1e-30))
    return np.concatenate([vectors * scale, table[:, vectors.shape[1] :]], 1)


_REMEDY = "Give vectors in word2vec's or GloVe's text format, not a binary one."


def _lines(path: Path) -> Iterator[tuple[int, list[bytes]]]:
    try:
        with path.open("rb") as raw:
            file = gzip.open(raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # noqa: SIM115
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
                if fields := line.removeprefix(b"\xef\xbb\xbf").split():
                    yield number, fields
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}. Check it, or copy it again.") from None


def _numbers(fields: list[bytes], where: str) -> np.ndarray:
    try:
        vector = np.array([float(field) for field in fields], np.float32)
    except ValueError:
        raise InputError(f"{where}: a value is not a number. {_REMEDY}") from None
    if not np.isfinite(vector).all():
        raise InputError(f"{where}: a value is not finite. Mend or remove that line.")
    return vector
