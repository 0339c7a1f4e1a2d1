"""Typed settings for text, vocabulary, model, training and decoding. Imports no TensorFlow."""

import re
import warnings
from pkgutil import resolve_name
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from keras_copy.limits import CHARACTERS_PER_TOKEN

# Pydantic's models still have a deprecated method of that name.
warnings.filterwarnings("ignore", 'Field name "schema" in "DecodeSettings"')

MECHANISMS = ("pointer", "pointer-softmax", "copynet", "pointer-generator", "span", "none")
LONGEST_TARGET = 1024
LONGEST_TOKEN = 32
_LONGEST_PHRASE = 100
_SCHEMAS = "keras_copy.tasks.extraction.schema"
"""By name, since it lies above this module, and needs NumPy where `preview` does not."""
_VISIBLE = re.compile(r"[^\s\x00-\x1f\x7f-\x9f\u200b\ud800-\udfff\ufdd0-\ufdef\ufeff]")

Unit = Literal["words", "characters", "spaces", "wordpiece"]
CUTTING_UNITS = ("characters", "wordpiece")
Network = Literal["gru", "lstm", "transformer"]


class Settings(BaseModel):
    """Frozen, and strict about unknown keys. A field's docstring is its documentation."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class TextSettings(Settings):
    """How text becomes tokens."""

    unit: Unit = "words"
    """`words` are Han characters, runs of other letters and digits, and marks. `characters` and
    `wordpiece` cut those runs smaller. `spaces` takes text that is split already."""
    ngram_buckets: int = Field(0, ge=0, le=2**20)
    """Also embed each source token's character trigrams, hashed into this many buckets."""
    max_source_tokens: int = Field(400, ge=1, le=4096)
    """Longer sources are truncated, as are those past 16 times as many characters."""
    max_target_tokens: int = Field(100, ge=1, le=LONGEST_TARGET)
    """Longer prose loses its end. For other targets the default grows to fit the data, and a row
    that is still too long is not trained on."""
    keep: Literal["start", "end"] = "start"
    """Which side of a long source is kept."""
    max_token_length: int = Field(LONGEST_TOKEN, ge=1, le=LONGEST_TOKEN)
    """A longer run of letters and digits becomes several tokens."""
    editing: bool = False
    """Targets are edits of their sources. Text that needs no change then comes back untouched, and
    input of any length is read in segments of at most `max_source_tokens` characters."""

    @property
    def max_source_characters(self) -> int:
        return self.max_source_tokens * CHARACTERS_PER_TOKEN

    @property
    def max_target_characters(self) -> int:
        return self.max_target_tokens * CHARACTERS_PER_TOKEN


class VocabularySettings(Settings):
    """Which words the model knows."""

    size: int = Field(12_000, ge=5)
    """Most words with an embedding, the four special ones included, and the bytes not."""
    target_size: int = Field(8_000, ge=0)
    """Most words that can be generated (the shortlist). Others can only be copied."""
    targets_only: bool = True
    """Only words that training targets hold can be generated."""
    min_rows: int = Field(3, ge=1)
    """A word must occur in this many rows with distinct sources."""
    pieces: int = Field(4000, ge=100)
    """About how many pieces the unit `wordpiece` learns."""
    shared: bool = True
    """One vocabulary and embedding for both sides. Turn it off for translation."""
    lossless: bool = True
    """With the units `words` and `characters`, any target can be written exactly: words are split
    where their parts meet, white space is kept, and other words are spelled in bytes."""

    def is_lossless(self, text: TextSettings) -> bool:
        return self.lossless and text.unit in ("words", "characters")


class ModelSettings(Settings):
    """The architecture."""

    mechanism: str = "span"
    """pointer, pointer-softmax, copynet, pointer-generator, span, none, or module:Class."""
    embedding_size: int = Field(96, ge=1)
    """Width of a word's embedding."""
    pretrained: str | None = Field(None, min_length=1)
    """A BERT whose states the encoder also reads: a name on the Hugging Face hub, or a folder."""
    pretrained_layers: int | None = Field(None, ge=1)
    """Keep only this many of its first layers."""
    frozen_layers: int = Field(0, ge=0)
    """This many of its first layers do not train. Its embeddings never do."""
    encoder: Network = "gru"
    """Recurrent encoders are bidirectional."""
    encoder_size: int = Field(192, ge=2, multiple_of=2)
    """Width of an encoder state, both directions together."""
    encoder_layers: int = Field(1, ge=1)
    """Recurrent or Transformer layers of the search's encoder."""
    self_attention_layers: int = Field(1, ge=0)
    """Self-attention layers after a recurrent encoder."""
    feed_forward: bool = True
    """Follow each of those by a feed-forward layer."""
    decoder: Literal["auto", "tagger", "gru", "lstm", "transformer"] = "auto"
    """`tagger` writes JSON in one pass, and the others are the search's. `auto` is the tagger where
    it can write the targets, and else `gru`, as it is when a mechanism is named. If neither is
    named, prose gets `pointer-generator`, with no `feed_forward` and no `language_loss`."""
    tagger_layers: int = Field(2, ge=1)
    """Recurrent layers of a tagger's encoder."""
    tagger_dropout: float = Field(0.35, ge=0, lt=1)
    """A tagger's dropout rate."""
    decoder_size: int = Field(192, ge=2, multiple_of=2)
    """Width of the decoder's state."""
    decoder_layers: int = Field(1, ge=1)
    """Layers of a Transformer decoder. A recurrent decoder has one."""
    bridge: Literal["mean", "final", "identity"] = "mean"
    """A recurrent decoder starts from a layer over the mean or the final encoder states, or from
    the final states as they are."""
    attention: Literal["dot", "additive"] = "dot"
    """How source positions are scored."""
    attention_size: int = Field(64, ge=1)
    """Width of attention's keys and queries."""
    feeding: Literal["none", "previous", "current", "output"] = "none"
    """What attention gives the recurrence: the previous step's context (See et al.); this step's,
    attended from the previous state (Bahdanau et al.); or the previous output, which mixes context
    and state (Luong et al.). `none` trains fastest."""
    selective_read: Literal["none", "match", "scores"] = "match"
    """Feed back the encoder states of the previous word's positions, weighted by how their context
    matches, or by CopyNet's copy scores."""
    match_features: bool = True
    """Tell attention how each source position matches the output so far."""
    token_features: bool = True
    """Tell the encoder each token's case, spacing and whether it is repeated."""
    repeats: bool = True
    """Extend both kinds of features from words to pairs of words, and let a recurrent encoder read
    the other places of each word."""
    coverage: bool = False
    """Attention sees, and is penalised for repeating, where it has already looked."""
    copy_scores: Literal["own", "tanh", "attention"] = "own"
    """The head scores positions with a second scorer like attention's, with CopyNet's, or by
    reusing attention."""
    head_size: int = Field(192, ge=0)
    """Width of the head's hidden layer; 0 scores from the decoder's output alone."""
    head_activation: Literal["linear", "tanh", "gelu", "glu"] = "glu"
    """Activation of that layer."""
    head_reads_input: bool = True
    """That layer also reads the decoder's input, and so the selective read."""
    generate: Literal["needed", "all"] = "needed"
    """Generate only words that training targets could not copy, or every target word. The
    mechanism `none` always takes all."""
    spelling: bool = True
    """Learn each token's case and spacing. Otherwise they follow the source and the vocabulary.
    A lossless vocabulary always has them learned."""
    dropout: float = Field(0.15, ge=0, lt=1)
    """The search's dropout rate."""
    hide: float = Field(0.2, ge=0, lt=1)
    """Mean share of a training pair's words that are embedded as UNK; less of the commonest."""
    swap: float = Field(0.0, ge=0, lt=1)
    """Share of a training pair's copy-only words that are embedded as another such word."""
    selection_loss: float = Field(0.3, ge=0)
    """Weight of a side task for the encoder: telling which source words the target has."""
    language_loss: float = Field(0.15, ge=0)
    """Weight of a side task for a recurrent encoder: telling each source word from the words on one
    side of it. It is left out with `pretrained`, which sees both sides."""

    @field_validator("mechanism")
    @classmethod
    def _check_mechanism(cls, value: str) -> str:
        if value not in MECHANISMS and not re.fullmatch(r"[\w.]+:\w+", value):
            raise ValueError(f"choose one of {', '.join(MECHANISMS)}, or give module:Class")
        return value

    @model_validator(mode="before")
    @classmethod
    def _search_by_a_named_mechanism(cls, given: Any) -> Any:
        is_named = isinstance(given, dict) and "mechanism" in given
        return {"decoder": "gru"} | given if is_named else given

    @property
    def search_decoder(self) -> str:
        return "gru" if self.decoder in ("auto", "tagger") else self.decoder

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if (self.pretrained_layers or self.frozen_layers) and not self.pretrained:
            raise ValueError("pretrained_layers and frozen_layers are a BERT's: set pretrained")
        if self.decoder == "transformer":
            for name, value, plain in [
                ("feeding", self.feeding != "none", "none"),
                ("coverage", self.coverage, "false"),
                ("selective_read", self.selective_read == "scores", "match"),
            ]:
                if value:
                    raise ValueError(
                        f"{name}={getattr(self, name)} needs a recurrent decoder: "
                        f"set decoder to gru or lstm, or {name} to {plain}"
                    )
        elif self.decoder_layers != 1:
            raise ValueError("a recurrent decoder has one layer: set decoder_layers to 1")
        if self.selective_read == "scores" and self.mechanism != "copynet":
            raise ValueError("selective_read=scores is CopyNet's: set it to match or none")
        if self.copy_scores == "attention" and self.mechanism in ("pointer", "copynet"):
            raise ValueError(f"{self.mechanism} cannot reuse attention: set copy_scores to own")
        if self.bridge != "mean" and self.encoder == "transformer":
            raise ValueError("a Transformer encoder has no final state: set bridge to mean")
        if self.bridge == "identity" and (self.encoder, self.encoder_size) != (
            self.search_decoder,
            self.decoder_size,
        ):
            raise ValueError("bridge=identity needs an encoder and a decoder of one kind and size")
        return self


class TrainSettings(Settings):
    """The optimiser and its budget."""

    minutes: float = Field(10, gt=0)
    """Wall time of training. The learning-rate schedule fits itself to it."""
    steps: int | None = Field(None, ge=1)
    """Train this many steps instead, which is repeatable."""
    most_steps: int | None = Field(None, ge=1)
    """End before `minutes` are up, after this many steps. By default it follows the amount of
    data, so that training stops where more time would only overfit."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the weights, dropout and the order of examples."""
    batch_size: int = Field(64, ge=1)
    """Most examples in a batch."""
    batch_tokens: int = Field(4096, ge=1)
    """Most source and target tokens in a batch, or twice that with padding. It bounds memory."""
    optimizer: Literal["muon", "adamw", "adagrad", "sgd"] = "muon"
    """Muon needs a fraction of AdamW's steps. Adagrad is See et al.'s, and SGD Vinyals et al.'s."""
    learning_rate: float = Field(0.006, gt=0)
    """The peak rate."""
    pretrained_learning_rate: float = Field(1e-4, gt=0)
    """The peak rate of `model.pretrained`'s layers."""
    warmup_steps: int = Field(100, ge=0)
    """The rate rises over this many steps, or a tenth of the budget if that is sooner."""
    decay_from: float = Field(0.33, ge=0, le=1)
    """Share of the budget after which the rate falls linearly to zero."""
    weight_decay: float = Field(0.1, ge=0)
    """Muon's and AdamW's decay of matrices."""
    clip_norm: float = Field(1.0, gt=0)
    """Limit of the gradient's global norm."""
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    """Share of each target's weight that is spread over all outcomes."""
    adversarial: bool = True
    """Where the budget allows many passes over the pairs, the later ones learn from each batch as
    it is after the small move of the words' vectors that misleads the model most."""
    average: Literal["token", "example"] = "token"
    """Whether every target token weighs the same in a batch's loss, or every example."""
    coverage_weight: float = Field(1.0, ge=0)
    """Weight of the coverage loss."""
    coverage_from: float = Field(0.0, ge=0, lt=1)
    """Share of the budget after which a model with coverage starts to use it."""
    validations: int = Field(8, ge=1)
    """How often to validate and save a checkpoint; less often where that would eat `minutes`."""
    average_weights: bool = True
    """Also validate the mean of the weights since the last validation, and take the better."""
    xla: bool = False
    """Compile training steps with XLA, once for each of a few batch shapes. No export has it."""
    precision: Literal["float32", "mixed_bfloat16", "auto"] = "float32"
    """`mixed_bfloat16` trains with the layers' matrix products in bfloat16, and `auto` does on a
    processor that has such products."""
    distribute: Literal["none", "mirrored", "multi-worker"] = "none"
    """The command line's strategy: all of this machine's GPUs, or the workers of `TF_CONFIG`."""

    @model_validator(mode="after")
    def _check_xla(self) -> Self:
        if self.xla and self.distribute != "none":
            raise ValueError("XLA compiles for one device: set xla to false, or distribute to none")
        return self


class DecodeSettings(Settings):
    """The search. These can change without training again."""

    beam: int | None = Field(None, ge=1, le=64)
    """Beam width, or the number of samples. By default it is 4, but the best output alone is found
    with width 1 if the dev rows show no loss from that."""
    length_penalty: float = Field(1.0, ge=0, le=5)
    """A score is log-probability / length ** length_penalty, counting the end token. With
    `text.editing` it is always 0."""
    min_length: int = Field(1, ge=0)
    """Fewest tokens."""
    max_length: int | None = Field(None, ge=1, le=2048)
    """Most tokens. By default, a quarter more than the longest training target."""
    max_characters: int | None = Field(None, ge=1)
    """Most characters. No word is cut."""
    schema: dict[str, Any] | list[Any] | Literal["none"] | None = None  # type: ignore[assignment]
    """A JSON Schema or a list of tools that every output fits. By default it is the one that the
    model was prepared with, if any; `none` turns that off."""
    pattern: str | None = Field(None, min_length=1, max_length=10_000)
    """A regular expression that every output matches as a whole, in place of a schema."""
    coverage_penalty: float = Field(0.0, ge=0)
    """Weight of the penalty for source tokens that got little attention (Wu et al. 2016)."""
    block_ngrams: int = Field(0, ge=0, le=16)
    """No run of this many tokens appears twice; 0 is off."""
    banned: tuple[str, ...] = ()
    """Words and phrases that never appear, in any case."""
    ban_unknown: bool = True
    """Never write UNK, and spell a word out in bytes only where the model is sure of them."""
    ground: Literal["none", "numbers", "names", "all"] = "none"
    """What can be written only as a whole part of the source: numbers; those, rare words and
    `names`; or every word."""
    names: tuple[str, ...] = Field((), max_length=5000)
    """Names of your own for `ground`. `--set decode.names=@FILE` reads one from each line."""
    rare_below: int = Field(10, ge=0)
    """A word is rare if fewer training rows hold it."""
    precision: float | None = Field(None, gt=0, le=1)
    """Decline to answer below the lowest confidence at which this share of the dev rows' answers
    is right."""
    min_confidence: float | None = Field(None, ge=0, le=1)
    """Decline to answer below this confidence. The run's report helps to choose it."""
    min_score: float | None = Field(None, le=0)
    """Decline to answer below this score."""
    fallback: Literal["source", "nothing"] = "source"
    """What a declined row returns. Under a schema or a pattern, that is always nothing."""
    edit_margin: float = Field(2.0, ge=0, le=100)
    """With `text.editing`, the log-probability that an edit must gain over leaving the text alone.
    Raise it for fewer wrong edits, and lower it for fewer missed ones."""
    switch: Literal["joint", "hard"] = "joint"
    """`hard` decides between generating and copying at 0.5 before it picks a word."""
    top_k: int = Field(0, ge=0)
    """Sample from the likeliest k candidates instead of searching; 0 is off."""
    top_p: float = Field(1.0, gt=0, le=1)
    """Sample from the likeliest candidates that hold this much probability; 1 is off."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds sampling. One seed and one source give one output."""

    @property
    def beams(self) -> int:
        return self.beam or 4

    @property
    def samples(self) -> bool:
        return self.top_k > 0 or self.top_p < 1

    @field_validator("banned", "names")
    @classmethod
    def _check_phrases(cls, phrases: tuple[str, ...]) -> tuple[str, ...]:
        for phrase in phrases:
            if len(phrase) > _LONGEST_PHRASE or not _VISIBLE.search(phrase):
                raise ValueError(f"{phrase[:80]!r}: give 1 to {_LONGEST_PHRASE} visible characters")
        return phrases

    @field_validator("schema")
    @classmethod
    def _check_schema(cls, document: Any) -> Any:
        if document not in (None, "none"):
            resolve_name(f"{_SCHEMAS}:Schema").of(document)
        return document

    @field_validator("pattern")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        if pattern is not None:
            resolve_name(f"{_SCHEMAS}.grammar:Grammar").of_pattern(pattern)
        return pattern

    @model_validator(mode="after")
    def _check_structure(self) -> Self:
        has_schema = self.schema not in (None, "none")
        if has_schema and self.pattern:
            raise ValueError("give a schema or a pattern, not both; a schema can hold patterns")
        if self.max_characters and (has_schema or self.pattern):
            raise ValueError(
                "max_characters would cut what a schema or a pattern requires: "
                "leave it out, and limit lengths there, by maxLength or {0,n}"
            )
        return self

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.max_length is not None and self.min_length > self.max_length:
            raise ValueError(f"min_length={self.min_length} is above max_length={self.max_length}")
        return self
