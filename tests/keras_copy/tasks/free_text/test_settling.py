import pytest

from keras_copy import ModelSettings, TextSettings
from keras_copy.tasks.text_task import task_of
from keras_copy.text.vocabulary.targets import Targets


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("free", {}, ("pointer-generator", 0)),
        ("free", {"language_loss": 0.15}, ("pointer-generator", 0.15)),
        ("free", {"mechanism": "span"}, ("span", 0.15)),
        ("copies", {}, ("span", 0.15)),
    ],
)
def test_prose_gets_a_lighter_model_unless_the_user_has_chosen(kind, given, expected):
    settled = task_of(TextSettings(), Targets(kind)).settled(ModelSettings(**given))
    assert (settled.mechanism, settled.language_loss) == expected
