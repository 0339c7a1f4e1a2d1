import random

import pytest

from keras_copy.settings import TextSettings
from keras_copy.tasks.editing.learning import learn_rules
from keras_copy.tasks.editing.long_pairs import split_long_pairs
from keras_copy.tasks.editing.mistakes import mix_for, moved_mistakes
from keras_copy.tasks.text_task import task_of
from keras_copy.text.vocabulary.targets import Targets

NAMES = ["Ada", "Bruno", "Chen", "Dara", "Emil", "Farah", "Goran", "Hana", "Ivo", "Jun"]
GRAMMAR = [(f"{name} go to the market.", f"{name} goes to the market.") for name in NAMES]


def test_a_mistake_moves_only_to_where_its_right_words_and_a_neighbour_are():
    pairs = [
        ("He go to work.", "He goes to work."),
        ("Ann goes to bed.", "Ann goes to bed."),
        ("Time goes by.", "Time goes by."),
        ("我们在见吧", "我们再见吧"),
        ("明天再见了", "明天再见了"),
    ]
    assert set(moved_mistakes(pairs, 100, random.Random(0))) == {
        ("Ann go to bed.", "Ann goes to bed."),
        ("明天在见了", "明天再见了"),
    }


@pytest.mark.parametrize("given_unchanged", [0, 2, 40])
def test_a_fifth_of_what_is_trained_on_needs_no_change(given_unchanged):
    pairs = GRAMMAR + [("All is well.", "All is well.")] * given_unchanged
    repeats, made = mix_for(pairs, len(pairs), seed=0)
    trained = pairs * repeats + made
    assert {target for _, target in made} <= {target for _, target in pairs}
    if given_unchanged == 40:
        assert all(source != target for source, target in made)
    else:
        share = sum(source == target for source, target in trained) / len(trained)
        assert share == pytest.approx(0.2, abs=0.01)


def test_a_large_corpus_gets_little_but_unchanged_pairs():
    repeats, made = mix_for(GRAMMAR * 10, total=10**7, seed=0)
    assert (repeats, len(made)) == (1, 25)


@pytest.mark.parametrize(
    ("parts", "glue"),
    [
        (GRAMMAR, " "),
        ([(f"{n} left early".lower(), f"{n} left early.") for n in NAMES], " "),
        ([(f"第{n}天我们在见面吧。", f"第{n}天我们再见面吧。") for n in "一二三四五六七八九"], ""),
    ],
)
def test_a_long_pair_is_split_at_its_targets_sentence_ends(parts, glue):
    whole = tuple(map(glue.join, zip(*parts, strict=True)))
    for text, expected in [
        (TextSettings(editing=True, max_source_tokens=60), parts),
        (TextSettings(editing=True, max_target_tokens=400), [whole]),
        (TextSettings(max_source_tokens=60), [whole]),
    ]:
        assert task_of(text, Targets()).as_trained([whole]) == expected


def test_a_long_sentence_is_split_between_words_and_never_inside_an_edit():
    source = " ".join(f"{name} and uh no wait {name}son went" for name in NAMES)
    target = source.replace("uh no wait ", "")
    parts = split_long_pairs([(source, target)], TextSettings(editing=True, max_source_tokens=70))
    assert tuple(map(" ".join, zip(*parts, strict=True))) == (source, target)
    assert all(len(a) <= 70 and a.replace("uh no wait ", "") == b for a, b in parts)


def test_rules_follow_the_training_sources():
    plain = learn_rules(GRAMMAR, 400)
    assert (plain.single_lines, plain.single_sentences, plain.tidies_spaces) == (True, True, False)
    assert not learn_rules([(f"{a} {a}", f"{b} {b}") for a, b in GRAMMAR], 400).single_sentences
    assert not learn_rules([(b.replace(" ", "\n"), b) for _, b in GRAMMAR], 400).single_lines
    assert learn_rules([(b.replace(" ", " \t"), b) for _, b in GRAMMAR], 400).tidies_spaces
    assert not learn_rules([(a + "\tx", b + "\tx") for a, b in GRAMMAR], 400).tidies_spaces
    assert learn_rules([("a" * 90, "a")] + GRAMMAR * 2, 80).longest == 80
    assert learn_rules([*GRAMMAR, ("long, long", "long long")], 400).least_kept == 2 / 3


def test_words_that_take_a_sentence_back_are_links():
    pairs = [(f"Who is {n}? Sorry, where is {n}?", f"Where is {n}?") for n in NAMES]
    rules = learn_rules(pairs, 400)
    assert (rules.links, rules.single_sentences) == (("sorry",), True)
