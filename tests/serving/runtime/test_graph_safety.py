"""Graphs that touch files are refused before they run. Each would only touch the test's folder."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from grpc import StatusCode
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from keras_copy.errors import InputError
from pipeline.cli import main
from serving.client import Client
from serving.export.op_check import check_ops
from serving.export.warmup import write_warmup
from serving.repository import Repository
from serving.runtime.graph_safety import check_graph_safety
from serving.runtime.session import SessionEngine, read_meta_graph

RELEASES = sorted((Path(__file__).parents[2] / "releases").glob("*/*.tar.xz"))
TEXTS = tf.TensorSpec([None], tf.string, "source")


@pytest.fixture(scope="module")
def writing_export(tmp_path_factory):
    """Writes the file `written` beside itself, from a branch in a function that it calls."""
    folder = tmp_path_factory.mktemp("writing") / "export"

    @tf.function
    def keep(source):
        if tf.size(source) > 0:
            tf.io.write_file(str(folder.parent / "written"), source[0])
        return source

    answer = tf.function(lambda source: {"text": keep(source)}, input_signature=[TEXTS])
    tf.saved_model.save(tf.Module(), str(folder), {"serving_default": answer})
    write_warmup(folder)
    yield folder
    assert not (folder.parent / "written").exists()


@pytest.fixture
def graph(toy_export):
    return read_meta_graph(toy_export)


def function(graph, part):
    return next(f for f in graph.graph_def.library.function if part in f.signature.name)


def node(nodes, name):
    return next(node for node in nodes if node.name == name.partition(":")[0])


def test_it_is_refused_at_export_and_on_loading(writing_export):
    for use in (check_ops, SessionEngine):
        with pytest.raises(InputError, match=r"can reach files.*'WriteFile'"):
            use(writing_export)


def test_it_is_not_pushed(writing_export, tmp_path):
    with pytest.raises(InputError, match="WriteFile"):
        Repository(tmp_path).push(writing_export)
    assert Repository(tmp_path).versions() == []


def test_a_running_server_keeps_the_version_before(
    writing_export, toy_export, embedded, publish, eventually, tmp_path
):
    publish(toy_export, tmp_path, 1)
    with embedded(tmp_path) as server, Client(server.grpc_address) as client:
        publish(writing_export, tmp_path, 2)
        eventually(lambda: (s := server.versions.statuses.get(2)) and s.state == "END")
        status = server.versions.statuses[2]
        assert (status.code, "WriteFile" in status.message) == (
            StatusCode.FAILED_PRECONDITION,
            True,
        )
        assert next(client.predict(["a"])).text == "A!"
    with pytest.raises(InputError, match="WriteFile"):
        embedded(writing_export)


def test_it_is_not_handed_to_tensorflow_serving(writing_export, publish, tmp_path, capsys):
    publish(writing_export, tmp_path, 1)
    with pytest.raises(SystemExit, match="2"):
        main(["serve", str(tmp_path), "--write-config", str(tmp_path / "config")])
    assert "WriteFile" in capsys.readouterr().err
    assert not (tmp_path / "config").exists()


def test_the_graph_that_is_checked_is_the_one_that_would_load(writing_export, graph, tmp_path):
    hidden = read_meta_graph(writing_export)
    hidden.meta_info_def.tags.append("serve")  # Loaders compare sets of tags.
    folder = shutil.copytree(writing_export, tmp_path / "export")
    saved = SavedModel(meta_graphs=[hidden, graph])
    (folder / "saved_model.pb").write_bytes(saved.SerializeToString())
    for use in (check_ops, SessionEngine):
        with pytest.raises(InputError, match="WriteFile"):
            use(folder)


@pytest.mark.parametrize("place", ["signature_wrapper", "traced_restore", "traced_save"])
def test_ops_with_side_effects_are_refused_wherever_they_are(graph, place):
    added = function(graph, place).node_def.add(name="added")
    for op in [
        *("ReadFile", "WriteFile", "MatchingFiles", "ImmutableConst", "Save", "Restore"),
        *("InitializeTableFromTextFileV2", "LoadAndRemapMatrix", "GenerateVocabRemapping"),
        *("TFRecordDataset", "CacheDataset", "WholeFileReaderV2", "CreateSummaryFileWriter"),
        *("DebugIdentity", "DebugIdentityV2", "Copy", "DecodeProtoV2", "Abort", "PyFuncStateless"),
        *("DataServiceDatasetV4", "RemoteCall", "Send", "_Send", "CollectiveReduceV2"),
        *("XlaCustomCall", "OfALaterRelease"),
    ]:
        added.op = op
        with pytest.raises(InputError, match=f"'{op}'"):
            check_graph_safety(graph)


def print_to_a_file(graph):
    added = function(graph, "signature_wrapper").node_def.add(name="added", op="PrintV2")
    added.attr["output_stream"].s = b"file://log.txt"


def name_an_op_as_a_function(graph):
    graph.graph_def.node.add(name="added", op="PartitionedCall").attr["f"].func.name = "WriteFile"


def shadow_an_op_with_a_function(graph):
    graph.graph_def.library.function.add().signature.name = "WriteFile"
    graph.graph_def.node.add(name="added", op="WriteFile")


def save_in_a_signature(graph):
    output = graph.signature_def["serving_default"].outputs["text"].name
    saving = graph.saver_def.save_tensor_name.partition(":")[0]
    node(graph.graph_def.node, output).input.append(f"^{saving}")


def save_in_a_branch(graph):
    added = function(graph, "signature_wrapper").node_def.add(name="added", op="Case")
    added.attr["branches"].list.func.add(name=function(graph, "traced_save").signature.name)


def save_as_the_init_op(graph):
    [output] = graph.signature_def["__saved_model_init_op"].outputs.values()
    output.name = graph.saver_def.save_tensor_name


def save_as_an_old_init_op(graph):
    graph.collection_def["legacy_init_op"].node_list.value.append(graph.saver_def.save_tensor_name)


def save_as_the_restore_op(graph):
    graph.saver_def.restore_op_name = graph.saver_def.save_tensor_name


def save_as_another_implementation(graph):
    function(graph, "traced_save").attr["api_implements"].s = b"answer"


def restore_in_a_signature(graph):
    graph.signature_def["about"].outputs["json"].name = f"{graph.saver_def.restore_op_name}:0"


def restore_from_a_path_of_its_own(graph):
    node(function(graph, "traced_restore").node_def, "RestoreV2").input[0] = "elsewhere:output:0"


def pass_another_path_to_restore(graph):
    node(graph.graph_def.node, graph.saver_def.restore_op_name).input[0] = "elsewhere"


@pytest.mark.parametrize(
    ("change", "op"),
    [
        (print_to_a_file, "PrintV2"),
        (name_an_op_as_a_function, "WriteFile"),
        (shadow_an_op_with_a_function, "WriteFile"),
        (save_in_a_signature, "SaveV2"),
        (save_in_a_branch, "SaveV2"),
        (save_as_the_init_op, "SaveV2"),
        (save_as_an_old_init_op, "SaveV2"),
        (save_as_the_restore_op, "SaveV2"),
        (save_as_another_implementation, "SaveV2"),
        (restore_in_a_signature, "RestoreV2"),
        (restore_from_a_path_of_its_own, "RestoreV2"),
        (pass_another_path_to_restore, "RestoreV2"),
    ],
)
def test_a_changed_graph_is_refused(graph, change, op):
    check_graph_safety(graph)
    change(graph)
    with pytest.raises(InputError, match=f"'{op}'"):
        check_graph_safety(graph)


def test_state_in_memory_is_allowed(tmp_path):
    module = tf.Module()
    module.calls = tf.Variable(4)
    module.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [10]), 0)

    @tf.function(input_signature=[TEXTS])
    def answer(source):
        tf.print(end="")
        zero = tf.random.uniform([], maxval=1, dtype=tf.int32)
        return {"n": module.table.lookup(source) + module.calls.assign_add(1) + zero}

    tf.saved_model.save(module, str(tmp_path), {"serving_default": answer})
    outputs = SessionEngine(tmp_path).run("serving_default", {"source": np.array([b"a"], object)})
    assert outputs["n"].tolist() == [15]


def test_released_exports_pass(tmp_path):
    assert len(RELEASES) >= 4
    for release in RELEASES:
        with tarfile.open(release) as archive:
            name = next(n for n in archive.getnames() if n.endswith("export/saved_model.pb"))
            (tmp_path / "saved_model.pb").write_bytes(archive.extractfile(name).read())
        check_ops(tmp_path)
