"""Word vectors from the company that words keep in plain text. Imports no TensorFlow.

They are the main components of positive pointwise mutual information with the words at each
nearby place (Levy, Goldberg and Dagan 2015). That takes seconds, and puts words together that can
stand for each other, such as cities or days.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from keras_copy.text.vocabulary.ids import END, UNK

_OFFSETS = (-2, -1, 1, 2)
_SMOOTHING = 0.75


def learn_vectors(texts: Sequence[Sequence[int]], words: int, width: int) -> dict[int, np.ndarray]:
    """A vector of length 1, at most `width` wide, for each word that the `texts` of ids have."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    edge = [END] * max(_OFFSETS)
    ids = np.array([word for text in texts for word in (*edge, *text)] + edge)
    at = np.flatnonzero((ids > END) | (ids == UNK))
    if not len(at):
        return {}
    rows = np.tile(ids[at], len(_OFFSETS))
    columns = np.concatenate([n * words + ids[at + x] for n, x in enumerate(_OFFSETS)])
    shape = words, len(_OFFSETS) * words
    counts = sparse.coo_array((np.ones(len(rows)), (rows, columns)), shape)
    counts.sum_duplicates()
    of_word, of_context = counts.sum(1), counts.sum(0) ** _SMOOTHING
    expected = of_word[counts.row] * of_context[counts.col] / of_context.sum()
    counts.data = np.maximum(np.log(counts.data / expected), 0)
    left, values, _ = randomized_svd(normalize(counts.tocsr()), min(width, words), random_state=0)
    vectors = normalize(left * np.sqrt(values)).astype(np.float32)
    return {int(word): vectors[word] for word in np.flatnonzero(of_word) if word > END}
