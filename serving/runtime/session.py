"""A SavedModel in a Session, which is how TensorFlow Serving runs it.

`tf.saved_model.load` is more forgiving: it hides variables that an export failed to store.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef, SignatureDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.saved_model.loader_impl import SavedModelLoader

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike
from serving.runtime.graph_safety import check_graph_safety

_TAG = "serve"


def read_meta_graph(folder: PathLike) -> MetaGraphDef:
    """The graph that a server would load from `folder`."""
    path = Path(folder) / "saved_model.pb"
    try:
        saved = SavedModel.FromString(path.read_bytes())
    except (OSError, DecodeError) as error:
        raise InputError(f"{path} cannot be read ({error}). Export the model again.") from None
    for graph in saved.meta_graphs:
        if set(graph.meta_info_def.tags) == {_TAG}:
            return graph
    raise InputError(f"{path} has no graph with the tag {_TAG}. Export the model again.")


def callable_signatures(graph: MetaGraphDef) -> dict[str, SignatureDef]:
    """The signatures of `graph`, less the loader's own."""
    return {name: value for name, value in graph.signature_def.items() if name[:2] != "__"}


class SessionEngine:
    """The `Engine` for a SavedModel. An unsafe graph is refused before any of it runs."""

    batches_points = True

    def __init__(self, folder: PathLike) -> None:
        loader = SavedModelLoader(str(Path(folder).resolve()))
        # The loader's own copy, since the file could change between two readings.
        check_graph_safety(loader.get_meta_graph_def_from_tags([_TAG]))
        # A search is a chain of small ops, so handing them to other threads only costs time.
        config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=-1)
        # The other passes take seconds for each signature, and gain only a few percent.
        config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
        rewriting = config.graph_options.rewrite_options
        rewriting.optimizers.extend(
            ["pruning", "function", "common_subgraph_elimination", "dependency"]
        )
        rewriting.meta_optimizer_iterations, rewriting.disable_tfg_optimizer = rewriting.ONE, True
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        try:
            loaded = loader.load(self._session, [_TAG])
        except BaseException:
            self.close()
            raise
        # A copy, so that the signatures do not keep the whole parsed graph alive.
        self.metadata = MetaGraphDef(signature_def=loaded.signature_def)
        self.signatures = callable_signatures(self.metadata)
        self._fetches = {
            name: {key: info.name for key, info in signature.outputs.items()}
            for name, signature in self.signatures.items()
        }

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """All outputs of `signature`. Each new subset would make the Session optimise again."""
        infos = self.signatures[signature].inputs
        feeds = {infos[key].name: value for key, value in inputs.items()}
        return self._session.run(self._fetches[signature], feeds)

    def close(self) -> None:
        self._session.close()
