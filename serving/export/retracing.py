"""An export's signatures, made again from its weights with other search settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from keras_copy.errors import InputError
from keras_copy.settings import DecodeSettings
from keras_copy.storage.model_files import load_model
from serving.export.saved_model import signatures_of
from serving.runtime.metadata import KERAS_FILE
from serving.runtime.predictor import Arrays


class RetracedEngine:
    """An `Engine` that runs them without writing a SavedModel."""

    batches_points = True

    def __init__(self, folder: Path, metadata: dict[str, Any], changes: Mapping[str, Any]) -> None:
        try:
            decode = DecodeSettings(**{**metadata["decode"], **changes})
        except ValidationError as error:
            faults = (
                f"{'.'.join(['decode', *map(str, x['loc'])])}: {x['msg']}" for x in error.errors()
            )
            raise InputError(f"The decode settings are not valid. {'; '.join(faults)}") from None
        graph = load_model(folder / KERAS_FILE).graph(decode, metadata)
        self.metadata = metadata | graph.describe()
        self.signatures = signatures_of(graph, self.metadata)

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> Arrays:
        return {name: x.numpy() for name, x in self.signatures[signature](**inputs).items()}
