"""What a chat server is asked: an instruction, the nearest training pairs, and a source."""

import json
from collections.abc import Iterator, Sequence

from keras_copy.data.nearest import Nearest
from keras_copy.data.shards import Pair

INSTRUCTION = (
    "Turn each input into its output, exactly as the earlier turns do. Keep names and numbers as "
    "the input has them. Reply with the output alone."
)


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
    found = Nearest([source for source, _ in pairs]).to(sources, examples + 1)
    for source, nearest in zip(sources, found, strict=True):
        room, turns = most_characters - _size(system) - _size(source), [("user", source)]
        if room < 0:
            yield None
            continue
        for pair in [pairs[i] for i in nearest if pairs[i][0] != source][:examples]:
            if (room := room - sum(map(_size, pair))) >= 0:
                turns[:0] = [("user", pair[0]), ("assistant", pair[1])]
        messages = [{"role": role, "content": x} for role, x in [("system", system), *turns]]
        yield json.dumps(messages, ensure_ascii=False)


def _size(text: str) -> int:
    """In bytes, since other scripts take more of a model's tokens for each character."""
    return len(text.encode(errors="replace"))
