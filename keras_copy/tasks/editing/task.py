"""The task of targets that are edits of their sources. Imports no TensorFlow."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING, Any

from keras_copy.data.shards import Pair, Shards
from keras_copy.data.splits import stable_hash
from keras_copy.errors import InputError
from keras_copy.settings import DecodeSettings, ModelSettings
from keras_copy.tasks.editing.learning import learn_rules
from keras_copy.tasks.editing.long_pairs import split_long_pairs
from keras_copy.tasks.editing.marks import PROSE_ENDINGS
from keras_copy.tasks.editing.mistakes import mix_for, moved_mistakes
from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.tasks.made_pairs import FEW_PAIRS
from keras_copy.tasks.text_task import VARIANTS, Asked, Mix, TextTask
from keras_copy.text.vocabulary.targets import Targets

if TYPE_CHECKING:
    from keras_copy.tasks.text_graph import TextGraph


class Editing(TextTask):
    name = "editing"
    needs_mix = True
    whole_line_files = PROSE_ENDINGS

    def takes(self) -> bool:
        return self.text.editing

    @property
    def rules(self) -> EditingRules:
        learned, limit = self.targets.rules, self.text.max_source_tokens
        return EditingRules.from_config(learned) if learned else EditingRules(limit, limit)

    def check(self, model: ModelSettings) -> None:
        if model.decoder == "tagger":
            raise InputError("model.decoder=tagger writes JSON, and does not edit. Leave it out.")
        decode = self.decode
        for name, refused, remedy in [
            ("max_characters", decode.max_characters, "Leave it out"),
            ("schema", decode.schema not in (None, "none"), "Leave it out"),
            ("pattern", decode.pattern, "Leave it out"),
            ("fallback", decode.fallback != "source", "Set it to source"),
        ]:
            if refused:
                raise InputError(
                    f"decode.{name} cannot hold for an editing model, which returns all of its "
                    f"input that it does not change. {remedy}, or train without text.editing."
                )

    def nudge_from(self, pairs: int, overfits_from: int) -> float:
        return 0 if pairs <= FEW_PAIRS else overfits_from

    def survey(self, shards: Shards, asked: Asked) -> Targets:
        rules = learn_rules(self.as_trained(shards.sample()), self.text.max_source_tokens)
        return replace(self.targets, rules=rules.to_config())

    def identity(self, source: str) -> int:
        return stable_hash(source)

    def as_judged(self, pairs: Iterable[Pair]) -> list[Pair]:
        return split_long_pairs(pairs, self.text)

    def varied(self, pairs: Sequence[Pair], others: Sequence[Pair], seed: int) -> list[Pair]:
        """Their mistakes among other words, and their targets, which are to be left alone."""
        pairs, others = self._short(pairs), self._short(others)
        moved = moved_mistakes([*pairs, *others], VARIANTS * len(pairs), Random(seed), len(pairs))
        return moved + [(target, target) for _, target in pairs + moved[::4]]

    def mix(self, pairs: Sequence[Pair], total: int, seed: int) -> Mix:
        return mix_for(self._short(pairs), total, seed)

    def _short(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Aligning is quadratic."""
        return [pair for pair in pairs if sum(map(len, pair)) <= 3 * self.text.max_source_tokens]

    @property
    def tidies_spaces(self) -> bool:
        return self.rules.tidies_spaces

    def graph(self, model: Any, decode: DecodeSettings) -> "TextGraph":
        from keras_copy.tasks.editing.graph import EditingGraph

        self.check(model.settings)
        return EditingGraph(self, model, decode, self.rules)
