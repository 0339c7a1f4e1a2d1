"""Adding words to a trained model's vocabulary. Imports no TensorFlow."""

from dataclasses import replace

from keras_copy.text.vocabulary.vocabulary import Vocabulary


def grown(old: Vocabulary, fresh: Vocabulary, size: int) -> Vocabulary:
    """`old`, followed by the words that only `fresh` has. Every old word keeps its id.

    A word that targets must generate is always added, and others while there are fewer than `size`.
    Since the words that can be generated are a range of ids, that range grows to reach them.
    """
    known, words = set(old.words), fresh.words
    new = [index for index, word in enumerate(words) if word not in known]
    needed = sum(index < fresh.needed for index in new)
    new = new[: max(needed, size - len(old))]
    ids = {word: index for index, word in enumerate([*old.words, *(words[i] for i in new)])}
    spellings = [*old.spellings, *(fresh.spellings[index] for index in new)]
    for word, spelling in zip(words[: fresh.generable], fresh.spellings, strict=False):
        if ids.get(word, 0) >= old.generable:  # No earlier target showed how it is written.
            spellings[ids[word]] = spelling

    def reaching(limit: int) -> int:
        return 1 + max(ids.get(word, 0) for word in words[:limit])

    return replace(
        old,
        spellings=tuple(spellings),
        needed=max(old.needed, reaching(fresh.needed)),
        generable=max(old.generable, reaching(fresh.generable)),
        frequencies=old.frequencies and (*old.frequencies, *(fresh.frequencies[i] for i in new)),
    )
