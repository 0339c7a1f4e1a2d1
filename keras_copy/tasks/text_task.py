"""What shared code asks of a task of text. Imports no TensorFlow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from keras_copy.confidence.correctness import RightIf
from keras_copy.data.shards import Pair, Shards
from keras_copy.data.splits import source_key
from keras_copy.errors import InputError
from keras_copy.settings import DecodeSettings, ModelSettings, TextSettings
from keras_copy.tasks import TEXT_TASKS
from keras_copy.text.vocabulary.targets import Targets
from keras_copy.text.vocabulary.vocabulary import Vocabulary

if TYPE_CHECKING:
    from keras_copy.tasks.text_graph import TextGraph

VARIANTS = 20
"""Of each must-pass pair."""


class Asked(NamedTuple):
    """What the user has asked for, besides the settings that a task holds."""

    model: ModelSettings
    min_rows: int
    start: Targets | None
    """Those of the model that training starts from."""
    of_the_search: Sequence[str]
    """The settings that were given and that only the search has."""


class Mix(NamedTuple):
    """What a shard's records are made of."""

    repeats: int
    """How often each given pair counts, so that made pairs never outweigh the real ones."""
    made: list[Pair]


@dataclass(frozen=True)
class TextTask:
    """A task at work on one data set. It holds only plain values, so it can go to any worker."""

    name: ClassVar[str]
    model: ClassVar[str] = "text_model:TextModel"
    """Its class in `keras_copy.tasks`. It goes by name, since it needs TensorFlow."""
    encoder: ClassVar[str] = "keras_copy.data.records:PairEncoder"
    """What makes that model's records."""
    denoises: ClassVar[bool] = True
    """Whether that model can learn from unlabelled sources by mending damaged copies of them."""
    vectors_replace_made_pairs: ClassVar[bool] = False
    """Whether that model gains nothing from made pairs once it has pretrained vectors."""
    nudge: ClassVar[float] = 0.25
    """That model's `Trainable.nudge`. It makes a step take 1.6 times as long."""
    student_hide: ClassVar[float] = ModelSettings().hide
    """The default of `model.hide` for one that also learns from a teacher's labels."""
    familiar_within: ClassVar[float] = 2.5
    """Standard deviations from the dev rows, at which an input's confidence is halved."""
    needs_mix: ClassVar[bool] = False
    """Whether it gets its `mix` even if the user wants no made pairs."""
    whole_line_files: ClassVar[tuple[str, ...]] = ()
    """In files with these endings, a tab is part of a source, and parts no columns."""

    text: TextSettings
    targets: Targets
    decode: DecodeSettings

    def takes(self) -> bool:
        """Whether these settings and targets are this task's."""
        raise NotImplementedError

    def check(self, model: ModelSettings) -> None:
        """Refuse the settings that it cannot keep to."""
        if model.decoder == "tagger" and self.targets.kind not in (None, "json"):
            raise InputError("model.decoder=tagger writes only JSON targets. Leave it out.")

    def settled(self, model: ModelSettings) -> ModelSettings:
        """The settings of a new model, with the architecture that suits these targets where the
        user has left that open."""
        return model

    def nudge_from(self, pairs: int, overfits_from: int) -> float:
        """The step from which adversarial training is worth its time, with so many pairs."""
        return overfits_from

    def survey(self, shards: Shards, asked: Asked) -> Targets:
        """Its `targets`, with all that it learns from the training pairs."""
        return self.targets

    def problem(self, pair: Pair) -> tuple[str, str] | None:
        """Why no model could write this target: a reason to count it under, and the details."""
        return None

    def identity(self, source: str) -> int:
        """Sources with the same one should get the same answer."""
        return source_key(source)

    def as_judged(self, pairs: Iterable[Pair]) -> list[Pair]:
        """The pairs as a model reads them, one source at a time."""
        return list(pairs)

    def as_trained(self, pairs: Iterable[Pair]) -> list[Pair]:
        """The same, with each target in the form that it learns to write."""
        return self.as_judged(pairs)

    def made_pairs(self, pairs: Sequence[Pair], total: int, seed: int) -> list[Pair]:
        """Further pairs with records of their own, from these of the `total` that are given."""
        return []

    def varied(self, pairs: Sequence[Pair], others: Sequence[Pair], seed: int) -> list[Pair]:
        """New pairs that teach what `pairs` do: mixed with parts of some `others`."""
        others = others[: max(len(pairs), VARIANTS)]
        mixed = [*pairs] * (len(others) // len(pairs) or 1) + [*others]
        return self.made_pairs(mixed, 0, seed)[: VARIANTS * len(pairs)]

    def mix(self, pairs: Sequence[Pair], total: int, seed: int) -> Mix:
        """For a shard that has these `pairs`, `as_trained`, of the `total` that are trained on."""
        return Mix(1, [])

    @property
    def tidies_spaces(self) -> bool:
        """Whether a model must write plain gaps where it could copy the source's."""
        return False

    @property
    def copies_in_turn(self) -> bool:
        """Whether a word that the source has twice may well be two values, each to be copied."""
        return False

    def side_task(self, vocabulary: Vocabulary) -> Any:
        """A layer that gives a further loss [batch], from where the target's words are."""
        return None

    def graph(self, model: Any, decode: DecodeSettings) -> "TextGraph":
        raise NotImplementedError

    def right_if(self, outputs: Sequence[str], targets: Sequence[str]) -> RightIf:
        """What counts as right, given a model's `outputs` for some dev rows."""
        return "exact_text"


def task_of(text: TextSettings, targets: Targets, decode: DecodeSettings | None = None) -> TextTask:
    """The one place that tells the tasks apart."""
    kinds = (resolve_name(f"keras_copy.tasks.{name}") for name in TEXT_TASKS)
    tasks = (kind(text, targets, decode or DecodeSettings()) for kind in kinds)
    return next(task for task in tasks if task.takes())
