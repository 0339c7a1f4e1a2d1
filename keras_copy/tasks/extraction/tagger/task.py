"""Extraction by the tagger. Imports no TensorFlow."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from keras_copy.data.shards import Pair
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.extraction.tagger.settings import refuse_for_tagger, search_settings
from keras_copy.tasks.extraction.task import Extraction
from keras_copy.tasks.made_pairs import FEW_PAIRS
from keras_copy.tasks.text_task import Mix

if TYPE_CHECKING:
    from keras_copy.tasks.text_graph import TextGraph


class Tagging(Extraction):
    """Its `targets.rules` are a `Layout`."""

    model = "extraction.tagger.model:Tagger"
    encoder = "keras_copy.tasks.extraction.tagger.records:TagEncoder"
    denoises = False
    vectors_replace_made_pairs = True
    nudge = 0.6
    student_hide = 0.5
    familiar_within = 3.0

    def takes(self) -> bool:
        return self.targets.rules is not None

    def nudge_from(self, pairs: int, overfits_from: int) -> float:
        return 0 if pairs <= FEW_PAIRS else math.inf

    def as_trained(self, pairs: Iterable[Pair]) -> list[Pair]:
        return list(pairs)

    def mix(self, pairs: Sequence[Pair], total: int, seed: int) -> Mix:
        return Mix(1, [])

    def graph(self, model: Any, decode: DecodeSettings) -> "TextGraph":
        from keras_copy.tasks.extraction.tagger.graph import TaggerGraph

        refuse_for_tagger(search_settings(decode))
        assert self.schema
        return TaggerGraph(self, model, decode, self.schema)
