import pytest

import keras_copy as kc
from keras_copy.tasks.extraction.tagger.layout import Layout

NAMES = [f"{a}{b}x" for a in "bcdfg" for b in "aeiou"]
CALLS = [(f"ring {x} now", {"name": "ring", "arguments": {"who": x}}) for x in NAMES]
WORDED = [(f"ring {x} now", {"who": x.upper()}) for x in NAMES]
NESTED = [
    (
        f"ring {x} home",
        {"name": "ring", "arguments": {"to": {"name": "find", "arguments": {"of": x}}}},
    )
    for x in NAMES
]


@pytest.mark.parametrize(
    ("pairs", "settings", "note"),
    [
        (CALLS, {}, "the tagger"),
        (CALLS, {"model": kc.ModelSettings(decoder_size=64, dropout=0.1)}, "the tagger"),
        (CALLS, {"model": kc.ModelSettings(mechanism="span")}, "a mechanism or a decoder is given"),
        (CALLS, {"model": kc.ModelSettings(coverage=True)}, "model.coverage is given"),
        (WORDED, {}, "only 0% of the targets. Most often the target has a value that is not in"),
        (CALLS + NESTED, {}, "only 50% of the targets. Most often the target has a call within"),
        (CALLS + NESTED, {"model": kc.ModelSettings(decoder="tagger")}, "the tagger"),
    ],
)
def test_the_decoder_is_chosen_with_a_reason(prepared, pairs, settings, note):
    targets = prepared(pairs, **settings).vocabulary.targets
    assert note in targets.note
    assert (targets.rules is not None) == (note == "the tagger")


def test_a_tagger_is_refused_what_it_cannot_do(prepared):
    tagger = kc.ModelSettings(decoder="tagger")
    with pytest.raises(kc.InputError, match="only JSON"):
        prepared([(x, f"call {x}") for x in NAMES], model=tagger)
    with pytest.raises(kc.InputError, match=r"model\.coverage .* --mechanism"):
        prepared(CALLS, model=kc.ModelSettings(decoder="tagger", coverage=True))
    model = kc.build_model(prepared(CALLS).vocabulary)
    with pytest.raises(kc.InputError, match=r"decode\.block_ngrams .* --mechanism"):
        kc.Writer(model, kc.DecodeSettings(block_ngrams=3))


@pytest.mark.parametrize(
    ("texts", "decimal", "apart"),
    [
        ({"pay 12": 12}, ".", ""),
        ({"pay 1.500": 1500, "pay 2,5": 2.5}, ",", ""),
        ({"pay 1.500": 1500, "pay 1,500": 1500}, "", ""),
        ({"cell 3,4": 3, "at 6,1": 6, "from 年-5": 5, "to 年-8": 8}, ".", ",-"),
    ],
)
def test_the_pairs_tell_what_the_marks_in_a_number_mean(prepared, texts, decimal, apart):
    pairs = [(text, {"n": n}) for text, n in texts.items()] + [
        (f"pay {n}", {"n": n}) for n in range(50)
    ]
    numbers = Layout.model_validate(prepared(pairs).vocabulary.targets.rules).numbers
    assert numbers.decimal == decimal
    assert "".join(x for x in ".,-" if x not in numbers.joiners) == apart


def test_only_values_that_several_rows_have_and_that_are_not_private_are_stored(prepared):
    pairs = [(f"add {n} eggs", {"n": n, "to": "x"}) for n in range(200, 400)]
    pairs += [(f"add two {x}", {"n": 2, "to": "x"}) for x in "abc"] + [
        ("add six", {"n": 6, "to": "x"})
    ] * 3
    pairs += [(f"add {n} for me", {"n": n, "to": "me@a.org"}) for n in (7, 8, 9)]
    layout = Layout.model_validate(prepared(pairs).vocabulary.targets.rules)
    options = {slot.path: slot.options for slot in layout.kinds[0].slots}
    assert options[("n",)] == ("", "2") and options[("to",)] == ('"x"',)
