"""A BERT's safetensors file, whichever model it was saved from. Imports no TensorFlow."""

import re
from pathlib import Path

import numpy as np

from keras_copy.errors import InputError
from keras_copy.text.vocabulary.bert_description import Bert


class WeightsFile:
    """The tensors by the names that a bare `BertModel` gives them. Opening checks their shapes."""

    def __init__(self, path: Path, bert: Bert) -> None:
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
        from safetensors import SafetensorError, safe_open

        try:
            self._file = safe_open(path, "numpy")
        except SafetensorError as error:
            raise InputError(f"{path} is damaged ({error}). Download the model again.") from None
        stored = self._file.keys()
        self._keys = {_bare_name(key): key for key in stored}
        for name, (rows, *rest) in _shapes(bert).items():
            if name not in self._keys:
                raise InputError(f"{path} has no tensor {name}. Choose a BERT.")
            tensor = self._file.get_slice(self._keys[name])
            shape, dtype = tensor.get_shape(), tensor.get_dtype()
            if dtype not in ("F64", "F32", "F16", "BF16"):
                raise InputError(f"{path} has {name} in {dtype}. Choose an unquantised BERT.")
            spare_rows = name.endswith("_embeddings.weight") and shape > [rows]
            if shape[1:] != rest or not (shape[:1] == [rows] or spare_rows):
                raise InputError(
                    f"{path} has {name} of shape {shape}, where config.json and vocab.txt call "
                    f"for {[rows, *rest]}. Take all the files from one model."
                )

    def __getitem__(self, name: str) -> np.ndarray:
        return self._file.get_tensor(self._keys[name]).astype("float32", copy=False)


def _bare_name(key: str) -> str:
    """A model with a task's head puts `bert.` first, and the oldest say gamma and beta."""
    return re.sub(r"\.gamma$", ".weight", re.sub(r"\.beta$", ".bias", key.removeprefix("bert.")))


def _shapes(bert: Bert) -> dict[str, tuple[int, ...]]:
    """What the encoder reads. A pooler and a task's head are not among it."""
    size, inner = bert.size, bert.inner_size
    layer = {
        **{f"attention.self.{part}": (size, size) for part in ("query", "key", "value")},
        "attention.output.dense": (size, size),
        "attention.output.LayerNorm": (size,),
        "intermediate.dense": (inner, size),
        "output.dense": (size, inner),
        "output.LayerNorm": (size,),
    }
    parts = {f"encoder.layer.{i}.{k}": x for i in range(bert.layers) for k, x in layer.items()}
    parts["embeddings.LayerNorm"] = (size,)
    return {
        "embeddings.word_embeddings.weight": (len(bert.pieces), size),
        "embeddings.position_embeddings.weight": (bert.positions, size),
        "embeddings.token_type_embeddings.weight": (1, size),
        **{f"{part}.weight": shape for part, shape in parts.items()},
        **{f"{part}.bias": shape[:1] for part, shape in parts.items()},
    }
