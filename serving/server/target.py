"""The model and signature that a request is for, and what its inputs must look like.

Names and shapes are checked apart from values, so that a tensor is refused before it is built.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from serving.protocol import numpy_dtype
from serving.server.refusal import Refusal


class Model(Protocol):
    """A loaded version, in either engine."""

    metadata: Any  # a message with `signature_def`
    signatures: dict[str, Any]

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]: ...


@dataclass(frozen=True)
class Target:
    """Holding it keeps its version of the model alive."""

    spec: Any  # a ModelSpec
    model: Model
    max_rows: int

    @property
    def signature(self) -> Any:
        return self.model.signatures[self.spec.signature_name]

    def dtype(self, key: str) -> np.dtype:
        return numpy_dtype(self.signature.inputs[key].dtype)

    def check_names(self, names: Collection[str]) -> None:
        wanted = sorted(self.signature.inputs)
        if len(names) != len(wanted) or sorted(names) != wanted:
            raise Refusal.invalid(f"The inputs must be {wanted}, not {list(names)[:10]}.")

    def check_rows(self, rows: int) -> None:
        if not 1 <= rows <= self.max_rows:
            raise Refusal.invalid(
                f"The request has {rows} rows. Send 1 to {self.max_rows} at once."
            )

    def check_shape(self, key: str, shape: Sequence[int]) -> None:
        declared = self.signature.inputs[key].tensor_shape
        wanted = [dim.size for dim in declared.dim]
        fits = declared.unknown_rank or (
            len(wanted) == len(shape)
            and all(size in (-1, found) for size, found in zip(wanted, shape, strict=True))
        )
        if not fits or not shape:
            raise Refusal.invalid(
                f"The input {key} has the shape {list(shape)}. It must be {wanted}, rows first."
            )
        self.check_rows(shape[0])
