"""What a chat server is asked: an instruction, the nearest training pairs, and a source."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from keras_copy.data.shards import Pair

INSTRUCTION = (
    "Turn each input into its output, exactly as the earlier turns do. Keep names and numbers as "
    "the input has them. Reply with the output alone."
)
_ROWS_AT_ONCE = 500


def prompts(
    sources: Sequence[str],
    pairs: Sequence[Pair],
    *,
    instruction: str | None,
    schema: str | None,
    examples: int,
    most_characters: int,
) -> Iterator[str | None]:
    """Each source's messages as JSON, or None if even without examples they are too long.

    The nearest example comes last. A pair is never the example for its own source.
    """
    system = f"{instruction} {INSTRUCTION}" if instruction else INSTRUCTION
    if schema:
        system += f" It is JSON that fits this schema: {schema}"
    for source, nearest in zip(sources, _nearest(sources, pairs, examples + 1), strict=True):
        room, turns = most_characters - _size(system) - _size(source), [("user", source)]
        if room < 0:
            yield None
            continue
        for pair in [pair for pair in nearest if pair[0] != source][:examples]:
            if (room := room - sum(map(_size, pair))) >= 0:
                turns[:0] = [("user", pair[0]), ("assistant", pair[1])]
        messages = [{"role": role, "content": x} for role, x in [("system", system), *turns]]
        yield json.dumps(messages, ensure_ascii=False)


def _size(text: str) -> int:
    """In bytes, since other scripts take more of a model's tokens for each character."""
    return len(text.encode(errors="replace"))


def _nearest(sources: Sequence[str], pairs: Sequence[Pair], count: int) -> Iterator[list[Pair]]:
    """By TF-IDF over runs of characters, which needs no word boundaries."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(1, 4), sublinear_tf=True)
    known = vectorizer.fit_transform(source for source, _ in pairs)
    for start in range(0, len(sources), _ROWS_AT_ONCE):
        likeness = vectorizer.transform(sources[start : start + _ROWS_AT_ONCE]) @ known.T
        for order in np.argsort(-likeness.toarray(), 1, kind="stable")[:, :count]:
            yield [pairs[index] for index in order]
