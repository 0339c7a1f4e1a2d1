"""The words that a model knows. Imports no TensorFlow."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from keras_copy.artifacts import PathLike, read_json, write_json
from keras_copy.editing.habits import Habits
from keras_copy.settings import CUTTING_UNITS, Unit
from keras_copy.text.characters import fold, is_mark

FORMAT_VERSION = 3
PAD, UNK, START, END = range(4)
SPECIAL_WORDS = ("<pad>", "<unk>", "<s>", "</s>")
BYTE_WORDS = tuple(f"<0x{value:02X}>" for value in range(0x01, 0xF5))
"""The bytes that UTF-8 has, but for NUL. They follow the special words in a lossless vocabulary."""
BYTE_IDS = range(len(SPECIAL_WORDS), len(SPECIAL_WORDS) + len(BYTE_WORDS))
JOINER = "##"
"""Stands before a piece that goes on with a word."""


@dataclass(frozen=True)
class Bert:
    """A BERT's tokenizer and sizes."""

    pieces: tuple[str, ...]
    """By id."""
    lowercase: bool
    strip_accents: bool
    size: int
    inner_size: int
    heads: int
    layers: int
    positions: int
    # Records from before these two were kept are for the same BERT, so they are not compared.
    epsilon: float = field(default=1e-12, compare=False)
    """What layer normalisation adds to the variance."""
    revision: str | None = field(default=None, compare=False)
    """The commit on the hub that it was read from. A folder has none."""


@dataclass(frozen=True)
class Vocabulary:
    """Words in an order that makes each group a range of ids.

        [0, 4)              PAD, UNK, START, END
        [4, needed)         any bytes, then words that targets had and their sources did not
        [4, generable)      every target word
        [source_start, len) source words; all words, if the two sides share a vocabulary

    Ids from `len` upward are extended ids: each example numbers its own unknown source words.
    """

    spellings: tuple[str, ...]
    """Each word as targets usually write it. Its folded form is its identity."""
    needed: int
    generable: int
    source_start: int = len(SPECIAL_WORDS)
    shared: bool = True
    longest_target: int = 0
    """Tokens in the longest training target."""
    translations: Mapping[str, str] = field(default_factory=dict)
    """What pointing at a folded source word writes, where that is not the word itself."""
    frequencies: tuple[int, ...] = ()
    """How many training sources, or targets if those are more, hold each word."""
    unit: Unit = "words"
    pieces: tuple[str, ...] = ()
    """What the unit `wordpiece` cuts words into, folded."""
    bert: Bert | None = None
    """The pretrained encoder that the records are for."""
    lossless: bool = False
    """See `VocabularySettings`."""
    schema: str | None = None
    """The JSON Schema or list of tools that the training targets have, as JSON."""
    habits: Habits | None = None
    """How an editing model's input is split."""

    def __len__(self) -> int:
        return len(self.spellings)

    @property
    def words(self) -> list[str]:
        """The folded words, by id."""
        return [fold(spelling) for spelling in self.spellings]

    @property
    def cuts_words(self) -> bool:
        """Whether it has pieces that go on with a word, after `JOINER`."""
        return self.unit in CUTTING_UNITS and not self.lossless

    def extends(self, old: "Vocabulary") -> bool:
        """Whether it is `old` with more words, or with more that can be generated."""
        sizes = [(len(x), x.needed, x.generable) for x in (old, self)]
        return sizes[0] != sizes[1] and self.words[: len(old)] == old.words

    def rare(self, below: int) -> list[bool]:
        """For each id, whether it is a word, not a mark, with a frequency under `below`."""
        counted = zip(self.spellings, self.frequencies or [below] * len(self), strict=True)
        rare = [n < below and not is_mark(word) for word, n in counted]
        return [False] * len(SPECIAL_WORDS) + rare[len(SPECIAL_WORDS) :]

    def to_config(self) -> dict[str, Any]:
        config = asdict(self)
        for name in ("schema", "habits"):
            if config[name] is None:  # So that preparing again leaves a trained model up to date.
                del config[name]
        return config

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Vocabulary":
        fields = _with_tuples(config)
        if bert := fields.get("bert"):
            fields["bert"] = Bert(**_with_tuples(bert))
        if habits := fields.get("habits"):
            fields["habits"] = Habits.from_config(habits)
        return cls(**fields)

    def to_json(self) -> str:
        return json.dumps(self.to_config())

    @classmethod
    def from_json(cls, text: str) -> "Vocabulary":
        return cls.from_config(json.loads(text))

    def save(self, path: PathLike) -> None:
        write_json(path, self.to_config(), FORMAT_VERSION)

    @classmethod
    def load(cls, path: PathLike) -> "Vocabulary":
        return cls.from_config(read_json(path, FORMAT_VERSION))


def _with_tuples(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(x) if isinstance(x, list) else x for key, x in config.items()}
