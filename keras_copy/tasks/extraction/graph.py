"""The search under a schema or a pattern."""

from typing import Any

from keras_copy.errors import InputError
from keras_copy.ops.loops import Accumulator
from keras_copy.ops.tensors import Tensor
from keras_copy.search.constraints import Constraint
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.extraction.constraint.compiled import CompiledGrammar
from keras_copy.tasks.extraction.last_checks import keeps_remarks
from keras_copy.tasks.extraction.schema.grammar import Grammar
from keras_copy.tasks.extraction.schema.schema import load_schema
from keras_copy.tasks.free_text.graph import SearchGraph
from keras_copy.tasks.free_text.locating import Located
from keras_copy.tasks.free_text.searching import Encoded
from keras_copy.tasks.text_task import TextTask
from keras_copy.text.restoring.choices import Choices
from keras_copy.text.restoring.restoration import Restored


class ConstrainedGraph(SearchGraph):
    """Every output fits `schema`, which is JSON, or else `decode.pattern`."""

    is_parsed = True
    has_batch = False  # It would put the grammar's ops into the file a third time.

    def __init__(
        self, task: TextTask, model: Any, decode: DecodeSettings, schema: str | None
    ) -> None:
        super().__init__(task, model, decode)
        if decode.max_characters:
            raise InputError(
                "decode.max_characters would cut what the model's schema requires. "
                "Leave it out, or set decode.schema=none."
            )
        if schema and self.tokenizer.unit == "spaces":
            raise InputError(
                "With text.unit=spaces, the marks of JSON are not words of their own. "
                "Train with the unit words, or set decode.schema=none."
            )
        self.schema = load_schema(schema) if schema else None
        grammar = self.schema.grammar if self.schema else Grammar.of_pattern(decode.pattern or "")
        self.grammar = CompiledGrammar(
            grammar, self.lexicon, self.tokenizer, model.head.vocabulary_size, decode.ban_unknown
        )
        if not decode.max_length:
            self.max_length += self.grammar.spare_words

    @property
    def max_characters(self) -> int:
        return self.grammar.restore.most_characters(self.max_length)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"schema": self.schema and self.schema.document}

    def constraints(self, encoded: Encoded) -> list[Constraint]:
        return self.grammar.constraints(super().constraints(encoded), encoded.tokens, encoded.ids)

    def restore(
        self, choices: Choices, located: Located, encoded: Encoded, accumulator: Accumulator
    ) -> tuple[Restored, Located, Tensor, Tensor]:
        restored, positions, copied, closed, is_valid = self.grammar.restore(
            choices,
            located.copied,
            encoded.tokens,
            encoded.ids,
            accumulator,
            self.given.guards_words,
        )
        if self.schema:
            is_valid &= keeps_remarks(restored.codes, self.schema.remarks)
        return restored, located._replace(positions=positions, copied=copied), closed, is_valid
