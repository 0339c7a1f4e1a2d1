"""The task of targets that a program parses: JSON, or a pattern's texts. Imports no TensorFlow."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from keras_copy.confidence.correctness import RightIf
from keras_copy.data.shards import Pair, Shards
from keras_copy.errors import InputError
from keras_copy.settings import DecodeSettings, ModelSettings
from keras_copy.tasks.extraction.field_swapping import FieldSwapper, TwinMaker
from keras_copy.tasks.extraction.schema.inference import NoSchema
from keras_copy.tasks.extraction.schema.regular_expressions import compile_pattern
from keras_copy.tasks.extraction.schema.schema import load_schema
from keras_copy.tasks.extraction.schema.surveying import infer_schema, misfit
from keras_copy.tasks.free_text.task import FreeText
from keras_copy.tasks.made_pairs import FEW_PAIRS, make_pairs
from keras_copy.tasks.text_task import Asked, Mix
from keras_copy.text.vocabulary.targets import Targets
from keras_copy.text.vocabulary.vocabulary import Vocabulary

if TYPE_CHECKING:
    from keras_copy.tasks.text_graph import TextGraph

_PAIRS_FOR_A_TWIN = 20


class Extraction(FreeText):
    name = "extraction"

    def takes(self) -> bool:
        return bool(self.targets.kind == "json" or self.schema or self.decode.pattern)

    @cached_property
    def schema(self) -> str | None:
        """The one in force, as JSON: that of the settings, or else that of the targets."""
        if self.decode.schema == "none" or self.decode.pattern:
            return None
        return self.targets.schema if self.decode.schema is None else json.dumps(self.decode.schema)

    def check(self, model: ModelSettings) -> None:
        super().check(model)
        if self.schema and not self._can_follow_a_schema(model):
            raise InputError(
                "decode.schema does not go with text.unit=spaces, or with the mechanism pointer, "
                "which only copies and so cannot write keys. Drop one of them."
            )

    def survey(self, shards: Shards, asked: Asked) -> Targets:
        from keras_copy.tasks.extraction.tagger.choosing import choose_decoder

        schema, decode = self.schema, self.decode
        if schema:
            load_schema(schema).check_worth_training()
        # A limit on characters would cut what a schema requires.
        is_free = decode.schema is None and not (decode.pattern or decode.max_characters)
        if is_free and self._can_follow_a_schema(asked.model):
            try:
                earlier = asked.start.schema if asked.start else None
                schema = infer_schema(shards, asked.min_rows, earlier)
            except NoSchema as error:
                shards.tell(str(error))
        return choose_decoder(shards, self.text, replace(self.targets, schema=schema), asked)

    def problem(self, pair: Pair) -> tuple[str, str] | None:
        if self.schema and (found := misfit(self.schema, pair)):
            return "target breaks the schema", found
        if self.decode.pattern and not compile_pattern(self.decode.pattern).accepts(pair[1]):
            return "target breaks the pattern", "it does not match decode.pattern as a whole"
        return None

    def as_trained(self, pairs: Iterable[Pair]) -> list[Pair]:
        """A target that breaks the schema stays as it is."""
        if not self.schema:
            return list(pairs)
        schema, numbers = load_schema(self.schema), self.targets.numbers
        return [(a, b if schema.problem(b) else schema.canonical(a, b, numbers)) for a, b in pairs]

    def made_pairs(self, pairs: Sequence[Pair], total: int, seed: int) -> list[Pair]:
        if self.targets.kind != "json" or total > FEW_PAIRS:
            return super().made_pairs(pairs, total, seed)
        return make_pairs(FieldSwapper, pairs, seed, self.problem)

    def mix(self, pairs: Sequence[Pair], total: int, seed: int) -> Mix:
        """A model that has seldom seen a value twice learns to write none twice."""
        count = len(pairs) // _PAIRS_FOR_A_TWIN
        return Mix(1, make_pairs(TwinMaker, pairs[: 5 * count], seed, self.problem, count))

    @property
    def copies_in_turn(self) -> bool:
        return self.targets.kind == "json"

    def side_task(self, vocabulary: Vocabulary) -> Any:
        from keras_copy.tasks.extraction.field_tagging import FieldTagging

        ids = {word: index for index, word in enumerate(vocabulary.spellings)}
        has_marks = self.targets.schema and '"' in ids and ":" in ids
        return FieldTagging(ids['"'], ids[":"]) if has_marks else None

    def graph(self, model: Any, decode: DecodeSettings) -> "TextGraph":
        from keras_copy.tasks.extraction.graph import ConstrainedGraph

        if self.schema or decode.pattern:
            return ConstrainedGraph(self, model, decode, self.schema)
        return super().graph(model, decode)

    def right_if(self, outputs: Sequence[str], targets: Sequence[str]) -> RightIf:
        return "json_match" if self.targets.kind == "json" else "exact_text"

    def _can_follow_a_schema(self, model: ModelSettings) -> bool:
        return self.text.unit != "spaces" and model.mechanism != "pointer"
