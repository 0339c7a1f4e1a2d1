"""Decoding in Python with a model's present weights."""

from collections.abc import Iterator, Sequence
from typing import Any

from keras_copy.data.streaming import in_batches_of_text
from keras_copy.ops.optimising import unoptimised
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.graph import signature
from keras_copy.tasks.text_graph import SOURCE
from keras_copy.text.tokens.words import to_strings

_NAMES = ("text", "confidence", "cut")


class Writer:
    """Runs a model of text with the given settings, as both of its exports would."""

    def __init__(self, model: Any, decode: DecodeSettings | None = None) -> None:
        self.graph = graph = model.graph(decode)
        self._answer = signature(SOURCE)(lambda x: graph.answer(graph.outputs, x, _NAMES))

    def predict(self, sources: Sequence[str]) -> list[str]:
        """The best output for each source."""
        return [text for text, _, _ in self.predict_with_confidence(sources)]

    @unoptimised()
    def predict_with_confidence(self, sources: Sequence[str]) -> list[tuple[str, float, bool]]:
        """The same, each with its confidence and whether it stopped at a length limit."""

        def run(batch: list[str]) -> Iterator[tuple[str, float, bool]]:
            outputs = self._answer(to_strings(batch))
            texts, *rest = (outputs[name].numpy().tolist() for name in _NAMES)
            return zip([text.decode() for text in texts], *rest, strict=True)

        return list(in_batches_of_text(run, sources, self.graph.tokenizer.tokens))
