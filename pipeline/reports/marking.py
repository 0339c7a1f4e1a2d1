"""Cutting an output and its source into the pieces that a page or a terminal marks."""

import re
import unicodedata
from itertools import pairwise

from serving.runtime.prediction import Prediction, Token

VISIBLE = str.maketrans({" ": "␣", "\xa0": "⍽", "\t": "⇥", "\r": "␍", "\n": "↵"})
_DIFFERING = r"[\p{Latin}\p{Cyrillic}\p{Greek}\d][\p{Latin}\p{Cyrillic}\p{Greek}\d\p{M}]*|\X"
"""A word of an alphabet, or any other character with its marks."""


def output_pieces(prediction: Prediction) -> list[tuple[str, Token | None]]:
    """Each token, and the text between them. Joined, they are the text."""
    text, position = prediction.text, 0
    pieces: list[tuple[str, Token | None]] = []
    for token in prediction.tokens:
        # An editing model leaves an accent apart from its letter where the user typed it so.
        forms = (token.text, unicodedata.normalize("NFD", token.text))
        found = re.compile("|".join(map(re.escape, forms))).search(text, position)
        if not found:
            break
        pieces += [(text[position : found.start()], None), (found[0], token)]
        position = found.end()
    return [piece for piece in [*pieces, (text[position:], None)] if piece[0]]


def copied_runs(prediction: Prediction) -> list[tuple[str, bool]]:
    """The text in runs, each with whether it was copied. A gap between copied tokens counts so."""
    runs: list[tuple[str, bool]] = []
    gap = ""
    for text, token in output_pieces(prediction):
        if token is None:
            gap = text
            continue
        copied = token.span is not None
        if runs and runs[-1][1] == copied:
            runs[-1] = (runs[-1][0] + gap + text, copied)
        else:
            runs += [(gap, False), (text, copied)]
        gap = ""
    return [run for run in [*runs, (gap, False)] if run[0]]


def source_pieces(source: str, prediction: Prediction) -> list[tuple[str, int | None]]:
    """The source in pieces, with the start of each that a token was copied from."""
    spans = {token.span for token in prediction.tokens if token.span}
    cuts = sorted({0, len(source), *(cut for span in spans for cut in span)})
    return [(source[a:b], a if (a, b) in spans else None) for a, b in pairwise(cuts)]


def diff_pieces(output: str, target: str) -> list[tuple[str, str]]:
    """How `output` differs from `target`: pieces that are "same", "extra" or "missing".

    There are none if the two are equal. White space in a difference is made visible.
    """
    import regex
    from rapidfuzz.distance import Indel

    from pipeline.evaluation.edits import aligned_runs

    output, target = (unicodedata.normalize("NFC", text) for text in (output, target))
    ours, theirs = (regex.findall(_DIFFERING, text) for text in (output, target))
    if Indel.normalized_similarity(output, target) < 0.5:  # What they share is chance.
        return [piece for piece in [(output, "extra"), (target, "missing")] if piece[0]]
    pieces = []
    for is_same, a, b in aligned_runs(ours, theirs) if output != target else ():
        own, wanted = "".join(ours[a]), "".join(theirs[b])
        if is_same:
            pieces.append((own, "same"))
        else:
            pieces += [(own.translate(VISIBLE), "extra"), (wanted.translate(VISIBLE), "missing")]
    return [piece for piece in pieces if piece[0]]
