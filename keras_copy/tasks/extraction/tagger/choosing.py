"""Whether the tagger or the search writes a data set's JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

from keras_copy.data.shards import Pair, Shards
from keras_copy.errors import InputError
from keras_copy.settings import TextSettings
from keras_copy.tasks.extraction.tagger.alignment import Aligner
from keras_copy.tasks.extraction.tagger.frame import Frame, Unwritable
from keras_copy.tasks.extraction.tagger.layout import Layout
from keras_copy.tasks.extraction.tagger.places import places_in
from keras_copy.tasks.extraction.tagger.settings import refuse_for_tagger
from keras_copy.tasks.extraction.tagger.usage import Usage, with_kinds
from keras_copy.tasks.text_task import Asked
from keras_copy.text.tokens.numbers import NumberStyle
from keras_copy.text.vocabulary.targets import Targets

_NEARLY_ALL = 0.95
_JUDGED_PAIRS = 2000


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
    numbers = start.numbers if start else targets.numbers or NumberStyle()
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
