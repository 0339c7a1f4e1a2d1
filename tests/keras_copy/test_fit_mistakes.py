import pytest

import keras_copy as kc


@pytest.mark.parametrize(
    ("pairs", "message"), [([("a", None)], r"pairs\[0\]"), ([("a", " ")], "no training examples")]
)
def test_fit_names_what_is_wrong_with_its_pairs(pairs, message, eager):
    with pytest.raises(kc.InputError, match=message):
        kc.fit(pairs)
