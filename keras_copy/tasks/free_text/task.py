"""The task that takes any targets. Imports no TensorFlow."""

import statistics
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from keras_copy.confidence.correctness import RightIf, same_text
from keras_copy.data.shards import Pair
from keras_copy.settings import DecodeSettings, ModelSettings
from keras_copy.tasks.free_text.phrase_swapping import PhraseSwapper
from keras_copy.tasks.made_pairs import FEW_PAIRS, make_pairs
from keras_copy.tasks.text_task import TextTask

if TYPE_CHECKING:
    from keras_copy.tasks.text_graph import TextGraph

_FOR_PROSE = {"mechanism": "pointer-generator", "feed_forward": False, "language_loss": 0.0}
"""Prose gains more from further steps than from these parts."""


class FreeText(TextTask):
    name = "free_text"

    def takes(self) -> bool:
        return True

    def settled(self, model: ModelSettings) -> ModelSettings:
        given = model.model_fields_set
        if self.targets.kind != "free" or "decoder" in given or model.pretrained:
            return model
        return model.model_copy(update={k: x for k, x in _FOR_PROSE.items() if k not in given})

    def made_pairs(self, pairs: Sequence[Pair], total: int, seed: int) -> list[Pair]:
        return make_pairs(PhraseSwapper, pairs, seed, self.problem) if total <= FEW_PAIRS else []

    def graph(self, model: Any, decode: DecodeSettings) -> "TextGraph":
        from keras_copy.tasks.free_text.graph import SearchGraph

        return SearchGraph(self, model, decode)

    def right_if(self, outputs: Sequence[str], targets: Sequence[str]) -> RightIf:
        # Targets that a model mostly hits exactly are no prose, whatever they look like.
        exact = statistics.mean(map(same_text, outputs, targets))
        return "rougeL" if self.targets.kind == "free" and exact < 0.5 else "exact_text"
