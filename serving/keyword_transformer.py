"""A model's keywords as a step of a scikit-learn pipeline."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from sklearn.base import BaseEstimator, TransformerMixin

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike
from keras_copy.tasks.free_text import MOST_KEYWORDS
from serving.loading import load
from serving.repository import resolve


class KeywordTransformer(TransformerMixin, BaseEstimator):
    """Turns each text into its `top` keywords.

    Args:
        model: A run folder or a SavedModel. A pickle holds this path, and not the model.
        output: "text" gives the phrases one on a line, for a text vectorizer; "weights" a dict of
            weights by phrase, for `DictVectorizer`; "keywords" a list of `Keyword`, with spans.
    """

    def __init__(
        self,
        model: PathLike,
        top: int = 5,
        output: Literal["text", "weights", "keywords"] = "text",
    ) -> None:
        self.model, self.top, self.output = model, top, output

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        """Nothing is learned here."""
        return self

    def transform(self, X: Iterable[str]) -> list[Any]:
        if not 1 <= self.top <= MOST_KEYWORDS or self.output not in ("text", "weights", "keywords"):
            raise InputError(f"top is from 1 to {MOST_KEYWORDS}; output text, weights or keywords.")
        path = resolve(self.model)
        if getattr(self, "_loaded", [None])[0] != path:
            self._loaded: tuple[Any, Any] = path, load(path)
        found = [keywords[: self.top] for keywords in self._loaded[1].keywords(X)]
        if self.output == "weights":
            return [{keyword.text.lower(): keyword.weight for keyword in row} for row in found]
        return ["\n".join(k.text for k in row) for row in found] if self.output == "text" else found

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_loaded"}
