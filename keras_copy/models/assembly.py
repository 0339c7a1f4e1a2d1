"""From `ModelSettings` to layers."""

import importlib

import keras

from keras_copy.errors import InputError
from keras_copy.heads.base import CopyHead
from keras_copy.heads.copynet import CopyNet
from keras_copy.heads.generator import Generator
from keras_copy.heads.pointer import Pointer
from keras_copy.heads.pointer_generator import PointerGenerator
from keras_copy.heads.pointer_softmax import PointerSoftmax
from keras_copy.heads.span import Span
from keras_copy.layers.attention import ScorerKind
from keras_copy.layers.decoders import Decoder, RecurrentDecoder, TransformerDecoder
from keras_copy.layers.encoders import RecurrentEncoder, TransformerEncoder
from keras_copy.settings import ModelSettings

HEADS: dict[str, type[CopyHead]] = {
    "pointer": Pointer,
    "pointer-softmax": PointerSoftmax,
    "copynet": CopyNet,
    "pointer-generator": PointerGenerator,
    "span": Span,
    "none": Generator,
}


def head_class(mechanism: str) -> type[CopyHead]:
    """The head of a built-in name, or of "module:Class"."""
    if mechanism in HEADS:
        return HEADS[mechanism]
    module, _, name = mechanism.partition(":")
    try:
        found = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"The mechanism {mechanism} could not be imported ({error}). "
            "Put its module in the current folder or on PYTHONPATH."
        ) from error
    if not (isinstance(found, type) and issubclass(found, CopyHead)):
        raise InputError(f"The mechanism {mechanism} must be a subclass of keras_copy.CopyHead.")
    return found


def make_head(settings: ModelSettings, vocabulary_size: int) -> CopyHead:
    scorers: dict[str, tuple[ScorerKind | None, int]] = {
        "own": (settings.attention, settings.attention_size),
        "tanh": ("tanh", settings.head_size or settings.decoder_size),
        "attention": (None, settings.attention_size),
    }
    scorer, scorer_size = scorers[settings.copy_scores]
    return head_class(settings.mechanism)(
        vocabulary_size,
        hidden_size=settings.head_size,
        activation=settings.head_activation,
        scorer=scorer,
        scorer_size=scorer_size,
        dropout=settings.dropout,
        reads_input=settings.head_reads_input,
    )


def make_encoder(settings: ModelSettings, ordered: bool = True) -> keras.Layer:
    if settings.encoder == "transformer":
        return TransformerEncoder(
            settings.encoder_size, settings.encoder_layers, ordered, settings.dropout
        )
    return RecurrentEncoder(
        settings.encoder,
        settings.encoder_size,
        settings.encoder_layers,
        settings.self_attention_layers,
        feed_forward=settings.feed_forward,
        reads_repeats=settings.repeats,
        summary="mean" if settings.bridge == "mean" else "final",
        dropout=settings.dropout,
    )


def make_decoder(settings: ModelSettings) -> Decoder:
    if settings.decoder == "transformer":
        return TransformerDecoder(
            settings.decoder_size,
            settings.decoder_layers,
            settings.attention,
            settings.attention_size,
            settings.dropout,
        )
    return RecurrentDecoder(
        settings.search_decoder,
        settings.decoder_size,
        input_size=settings.embedding_size,
        attention=settings.attention,
        attention_size=settings.attention_size,
        feeding=settings.feeding,
        bridge=settings.bridge,
        summary_parts=2 if settings.encoder == "lstm" and settings.bridge != "mean" else 1,
        coverage=settings.coverage,
        dropout=settings.dropout,
    )
