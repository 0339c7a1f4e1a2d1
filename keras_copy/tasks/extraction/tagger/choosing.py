"""Whether the tagger or the search writes a data set's JSON."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce

from keras_copy.data.shards import Pair, Shards
from keras_copy.errors import InputError
from keras_copy.settings import TextSettings
from keras_copy.tasks.extraction.tagger.alignment import Aligner
from keras_copy.tasks.extraction.tagger.frame import Frame, Unwritable
from keras_copy.tasks.extraction.tagger.layout import Layout
from keras_copy.tasks.extraction.tagger.places import places_in, type_of
from keras_copy.tasks.extraction.tagger.settings import refuse_for_tagger
from keras_copy.tasks.extraction.tagger.usage import Usage, with_kinds
from keras_copy.tasks.text_task import Asked
from keras_copy.text.tokens.characters import fold
from keras_copy.text.tokens.numbers import JOINERS, NumberStyle
from keras_copy.text.vocabulary.targets import Targets

_NEARLY_ALL = 0.95
_JUDGED_PAIRS = 2000
_STRAY = 0.002  # What no more than this share of the pairs does is taken for a slip.


def choose_decoder(shards: Shards, text: TextSettings, targets: Targets, asked: Asked) -> Targets:
    """`targets` with a note on the choice, and with a layout if that is the tagger."""
    start = Layout.model_validate(asked.start.rules) if asked.start and asked.start.rules else None
    must_tag = bool(start) or asked.model.decoder == "tagger"

    def search(reason: str) -> Targets:
        if must_tag:
            raise InputError(f"A tagger cannot be trained, since {reason}. {_remedy(start)}")
        return replace(targets, note=f"the search, since {reason}")

    if must_tag:
        refuse_for_tagger(asked.of_the_search)
    if asked.of_the_search:
        name = asked.of_the_search[0].replace("model.decoder", "a mechanism or a decoder")
        return search(f"{name} is given")
    if asked.start and not start:
        return search("the model that it starts from searches")
    if not targets.schema:
        return search("the targets have no schema")
    frame, sample = Frame.of(targets.schema), shards.sample()[:_JUDGED_PAIRS]
    if start and (start.wrapper, start.listed) != (frame.wrapper, bool(frame.array)):
        return search("only one of the old and the new targets are lists of calls")
    numbers = start.numbers if start else _number_style(sample, frame, text)
    count = partial(Usage, schema=targets.schema, text=text, numbers=numbers)
    kinds = [*reduce(Usage.merge, shards.map("Slots", count)).kinds(max(asked.min_rows, 2))]
    layout = Layout(
        wrapper=frame.wrapper,
        listed=bool(frame.array),
        kinds=[frame.in_order(x) for x in (with_kinds(start, kinds) if start else kinds)],
        numbers=numbers,
    )
    faults = _faults(sample, layout, targets.schema, text)
    share = 1 - faults.total() / len(sample)
    if share == 0 or (share < _NEARLY_ALL and not must_tag):
        reason, where = faults.most_common(1)[0][0]
        usual = f"Most often the target {reason}" + f" ({where})" * bool(where)
        return search(f"a tagger could write only {share:.0%} of the targets. {usual}")
    note = "the tagger, which points words at fields in one pass; --mechanism span gives the search"
    return replace(targets, rules=layout.model_dump(mode="json"), note=note)


def _remedy(start: Layout | None) -> str:
    given = "--init-from" if start else "model.decoder=tagger"
    return f"Leave out {given}, or give --mechanism span without it."


def _faults(pairs: Sequence[Pair], layout: Layout, schema: str, text: TextSettings) -> Counter:
    """The unwritable targets, by reason and place."""
    aligner, faults = Aligner(layout, schema), Counter[tuple[str, str]]()
    sources, targets = zip(*pairs, strict=True)
    for target, places in zip(targets, places_in(sources, text, layout.numbers), strict=True):
        try:
            aligner.labels(target, places)
        except Unwritable as why:
            faults[why.reason, why.where] += 1
    return faults


def _number_style(pairs: Sequence[Pair], frame: Frame, text: TextSettings) -> NumberStyle:
    """A character is no part of a number if values begin or end at it, as 3 does in 3,4."""
    styles = NumberStyle(), NumberStyle(decimal=","), NumberStyle(joiners="")
    sources, targets = zip(*pairs, strict=True)
    cuts, marks = Counter[str](), Counter[str]()
    for target, *found in zip(targets, *(places_in(sources, text, x) for x in styles), strict=True):
        for value in _values(frame, target):
            by_point, by_comma, apart = (places.of(value) for places in found)
            if bool(by_point) != bool(by_comma):
                marks["." if by_point else ","] += 1
            elif apart and not by_point:
                words, (first, end) = found[2].words, apart[0]
                begin, end = words.begin[first], words.end[end - 1]
                cuts.update(set(fold(words.text[max(begin - 1, 0) : begin] + words.text[end:][:1])))
    joiners = "".join(x for x in JOINERS if cuts[x] <= max(_STRAY * len(pairs), 1))
    if min(marks["."], marks[","]) > (1 - _NEARLY_ALL) * marks.total():
        return NumberStyle(joiners, "")
    return NumberStyle(joiners, "," if marks[","] > marks["."] else ".")


def _values(frame: Frame, target: str) -> list:
    with suppress(Unwritable):
        leaves = [leaf.value for call in frame.calls(target) for leaf in call.leaves.values()]
        items = [x for leaf in leaves for x in (leaf if isinstance(leaf, list) else [leaf])]
        return list(filter(type_of, items))
    return []
