"""Scores over the edits that turn a source into an output, and into its target."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rapidfuzz.distance import Indel

from keras_copy.text.tokens.normal_form import nfc
from keras_copy.text.tokens.patterns import SPACED_TOKEN

EDIT_SCORES = ("edit_precision", "edit_recall", "edit_f05")


def edits_between(source: str, text: str) -> set[tuple[int, int, str]]:
    """Each run of tokens that differ, as the source's tokens that go and the text that comes.

    A token has the white space before it.
    """
    old, new = _tokens(source), _tokens(text)
    runs = aligned_runs(old, new)
    return {(a.start, a.stop, "".join(new[b])) for is_kept, a, b in runs if not is_kept}


def aligned_runs(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[bool, slice, slice]]:
    """Both lists in runs, each with whether it is the same in both."""
    for is_same, steps in groupby(Indel.opcodes(old, new), lambda step: step.tag == "equal"):
        run = list(steps)
        first, last = run[0], run[-1]
        yield is_same, slice(first.src_start, last.src_end), slice(first.dest_start, last.dest_end)


def edit_scores(
    outputs: Sequence[str], targets: Sequence[str], sources: Sequence[str]
) -> dict[str, float]:
    """In percent. As in the M2 scorer, a share of no edits at all is 100."""
    made = wanted = right = 0
    for output, target, source in zip(outputs, targets, sources, strict=True):
        ours, theirs = edits_between(source, output), edits_between(source, target)
        made, wanted, right = made + len(ours), wanted + len(theirs), right + len(ours & theirs)
    parts = (right, made), (right, wanted), (1.25 * right, made + 0.25 * wanted)
    return {
        name: 100 * a / b if b else 100.0 for name, (a, b) in zip(EDIT_SCORES, parts, strict=True)
    }


def _tokens(text: str) -> list[str]:
    text = " " + nfc(text)  # So that a word is the same token at the start.
    return [*SPACED_TOKEN.findall(body := text.rstrip()), text[len(body) :]]
