import pytest

import keras_copy as kc
from keras_copy.recipe.fitting import InMemory
from keras_copy.recipe.preparing import Recipe, prepare
from keras_copy.text.vocabulary.targets import target_kind

WORDS = "oak elm ash fir yew bay box fig".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("target", "kind"),
    [
        ("find /var/{0} -name '*.{1}' | xargs chmod 644", "exact"),
        ("SELECT {1} FROM trees WHERE kind = '{0}'", "exact"),
        ("{1} wood", "exact"),
        ("Dear {0}, we have received your order and thank you", "exact"),
        ("Growers of {0} turn to {1} as prices fall (again)", "free"),
    ],
)
def test_only_prose_is_free_text(target, kind):
    pairs = [(f"tell me about {x}", target.format(x, f"{x}wood")) for x in WORDS]
    assert target_kind(pairs) == kind


def prepared(pairs, **text):
    data = InMemory(pairs, pairs)
    vocabulary = prepare(Recipe(kc.TextSettings(**text), augment=False), data, data)
    return vocabulary.targets, len(list(data.examples["train"]))


def test_the_limit_grows_to_fit_exact_targets_and_cut_ones_are_not_trained_on(eager):
    pairs = [(f"list {x}", "ls" + " | sort" * (60 if x == "oak" else 1)) for x in WORDS]
    targets, trained = prepared(pairs)
    assert (targets.longest, trained) == (121, 8)
    with pytest.warns(UserWarning, match="1 of 8 targets: each is too long"):
        assert prepared(pairs, max_target_tokens=50)[1] == 7


def test_a_model_knows_whether_its_sources_were_truncated(eager):
    pairs = [(f"please list {x}", f"ls -l {x}") for x in WORDS]
    assert [prepared(pairs, max_source_tokens=n)[0].of_cut_sources for n in (2, 3)] == [True, False]
