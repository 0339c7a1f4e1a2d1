"""The words that a model knows. Imports no TensorFlow."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from keras_copy.settings import CUTTING_UNITS, Unit
from keras_copy.storage import migrations
from keras_copy.storage.files import PathLike, read_json, write_json
from keras_copy.text.tokens.characters import fold, is_mark
from keras_copy.text.tokens.numbers import NumberStyle
from keras_copy.text.vocabulary.bert_description import Bert
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS
from keras_copy.text.vocabulary.targets import Targets
from keras_copy.text.vocabulary.vectors import Vectors

FORMAT_VERSION = 4
_TARGET_KEYS = {
    "kind": "target_kind",
    "longest": "longest_target",
    "schema": "schema",
    "rules": "habits",
    "note": "target_note",
    "numbers": "numbers",
    "of_cut_sources": "cut_sources",
}
"""Under which the file has the fields of `Targets`."""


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
    translations: Mapping[str, str] = field(default_factory=dict)
    """What pointing at a folded source word writes, where that is not the word itself."""
    frequencies: tuple[int, ...] = ()
    """How many training sources, or targets if those are more, hold each word."""
    unit: Unit = "words"
    pieces: tuple[str, ...] = ()
    """What the unit `wordpiece` cuts words into, folded."""
    bert: Bert | None = None
    """The pretrained encoder that the records are for."""
    vectors: Vectors | None = None
    lossless: bool = False
    """See `VocabularySettings`."""
    targets: Targets = field(default_factory=Targets)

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
        targets = config.pop("targets")
        return config | {key: targets[name] for name, key in _TARGET_KEYS.items()}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Vocabulary":
        fields = _with_tuples(migrations.vocabulary(dict(config)))
        fields["numbers"] = fields["numbers"] and NumberStyle(*fields["numbers"])
        targets = Targets(**{name: fields.pop(key) for name, key in _TARGET_KEYS.items()})
        for name, kind in [("bert", Bert), ("vectors", Vectors)]:
            fields[name] = fields[name] and kind(**_with_tuples(fields[name]))
        return cls(**fields, targets=targets)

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
