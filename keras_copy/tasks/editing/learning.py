"""Learning `EditingRules` from the training pairs."""

import re
from collections import Counter
from collections.abc import Sequence

import regex

from keras_copy.tasks.editing.marks import CLOSERS, LINE, SPACE, STOP, WIDE_STOP
from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.text.tokens.patterns import TOKEN, WORD

_SAMPLE = 20_000
_SELDOM = 0.01  # of the pairs
_OFTEN, _COMMON = 0.05, 0.25
_USUAL_QUANTILE = 0.9
_OUTLIERS = 1000  # One pair in so many may be a broken row.
_LEAST_ROOM = 40  # characters, however short the training sources were
_MOST_LINKS, _LONGEST_LINK = 100, 20
_LINE = re.compile(f"[{LINE}]")
_NEXT_SENTENCE = regex.compile(
    f"(?:(?<=\\w\\w\\w)[{STOP}][{CLOSERS}]*[{SPACE}]+|[{WIDE_STOP}][{CLOSERS}]*[{SPACE}]*)"
    f"({WORD.pattern})",
    regex.VERSION1,
)
_ODD_SPACE = re.compile(f"(?<=[^{SPACE}])(?! [^{SPACE}])(?:(?![{LINE}])[{SPACE}])+(?=[^{SPACE}])")


def learn_rules(pairs: Sequence[tuple[str, str]], limit: int) -> EditingRules:
    """From pairs in random order. `limit` is the most characters that the model can read."""
    pairs = pairs[:_SAMPLE]
    if not pairs:
        return EditingRules(limit, limit)
    sources, targets = zip(*pairs, strict=True)
    lengths = sorted(min(max(len(source), _LEAST_ROOM), limit) for source in sources)
    seldom = max(_SELDOM * len(pairs), 1)
    links = _links(pairs, seldom)
    several = sum(
        any(word.lower() not in links for word in _NEXT_SENTENCE.findall(source))
        for source in sources
    )
    odd, still_odd = (sum(bool(_ODD_SPACE.search(x)) for x in s) for s in (sources, targets))
    return EditingRules(
        longest=lengths[-1],
        usual=lengths[int(_USUAL_QUANTILE * len(lengths))],
        single_lines=sum(bool(_LINE.search(x.strip())) for x in sources) < _COMMON * len(pairs),
        single_sentences=several < _COMMON * len(pairs),
        links=links,
        lower_starts=sum("a" <= x[:1] <= "z" for x in sources) > _OFTEN * len(pairs),
        tidies_spaces=odd > seldom and still_odd < odd / 10,
        least_kept=sorted(map(_share_kept, sources, targets))[len(pairs) // _OUTLIERS],
    )


def _share_kept(source: str, target: str) -> float:
    """In words or in characters, whichever is less, so that it holds for any unit."""
    old, new = TOKEN.findall(source), TOKEN.findall(target)
    sizes = [(len(old), len(new)), (len("".join(old)), len("".join(new)))]
    return min(1.0, *(after / max(before, 1) for before, after in sizes))


def _links(pairs: Sequence[tuple[str, str]], seldom: float) -> tuple[str, ...]:
    """Words that targets mostly drop, anywhere or after a sentence end, and that begin few rows."""
    dropped, kept, late_dropped, late_kept, opening = (Counter[str]() for _ in range(5))
    for source, target in pairs:
        source, target = source.lower(), target.lower()
        old, new = WORD.findall(source), set(WORD.findall(target))
        opening.update(old[:1])
        dropped.update(set(old) - new)
        kept.update(set(old) & new)
        late, still_late = (set(_NEXT_SENTENCE.findall(text)) for text in (source, target))
        late_dropped.update(late - new if still_late else late)
        late_kept.update(late & still_late)
    counts = [(dropped, kept), (late_dropped, late_kept)]
    found = [
        word
        for gone, stayed in counts
        for word, rows in sorted(gone.items(), key=lambda item: (-item[1], item[0]))[:_MOST_LINKS]
        if rows > max(seldom, stayed[word], opening[word]) and len(word) <= _LONGEST_LINK
    ]
    return tuple(sorted(set(found)))
