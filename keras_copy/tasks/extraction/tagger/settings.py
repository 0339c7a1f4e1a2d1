"""Which settings only the search has. Imports no TensorFlow."""

from collections.abc import Sequence

from keras_copy.errors import InputError
from keras_copy.settings import Settings

_OF_THE_SEARCH = {
    "model": "mechanism bridge attention feeding selective_read match_features token_features "
    "repeats coverage copy_scores head_activation head_reads_input generate spelling swap "
    "selection_loss language_loss feed_forward encoder_layers decoder_layers",
    "text": "unit ngram_buckets",
    "vocabulary": "shared lossless",
    "train": "xla",
    "decode": "length_penalty min_length max_length max_characters pattern coverage_penalty "
    "block_ngrams banned ban_unknown ground switch top_k top_p",
}
"""Any value but the default. Sizes are not among them, so that a preset can give them to both."""
_VALUES = {
    "model.decoder": ("gru", "lstm", "transformer"),
    "model.encoder": ("transformer",),
    "decode.schema": ("none",),
}


def search_settings(*sections: Settings) -> list[str]:
    """The names of those that ask for the search."""
    names = []
    for settings in sections:
        section = type(settings).__name__.removesuffix("Settings").lower()
        for key, field in type(settings).model_fields.items():
            name, value = f"{section}.{key}", getattr(settings, key)
            is_changed = key in _OF_THE_SEARCH[section].split() and value != field.default
            names += [name] * (is_changed or value in _VALUES.get(name, ()))
    return names


def refuse_for_tagger(names: Sequence[str]) -> None:
    if names:
        raise InputError(
            f"{names[0]} is a setting of the search, and this model is a tagger, which writes JSON "
            "in one pass. Leave it out, or train a model that searches, with --mechanism span."
        )
