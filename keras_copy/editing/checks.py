"""The search settings that an editing model can keep to."""

from keras_copy.errors import InputError
from keras_copy.settings import DecodeSettings


def for_editing(decode: DecodeSettings) -> DecodeSettings:
    """`decode` with no length penalty, so that scores are log-probabilities, which add up over
    segments and can be charged for edits."""
    for name, refused, remedy in [
        ("max_characters", decode.max_characters, "Leave it out"),
        ("schema", decode.schema not in (None, "none"), "Leave it out"),
        ("pattern", decode.pattern, "Leave it out"),
        ("fallback", decode.fallback != "source", "Set it to source"),
    ]:
        if refused:
            raise InputError(
                f"decode.{name} cannot hold for an editing model, which returns all of its input "
                f"that it does not change. {remedy}, or train without text.editing."
            )
    return decode.model_copy(update={"length_penalty": 0.0})
