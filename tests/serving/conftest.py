"""Toy SavedModels with the signatures of real exports, whose answers are easy to foresee."""

import json
import shutil

import pytest


def _save_toy_text_model(folder, mark):
    import tensorflow as tf
    import tensorflow_text as text

    from serving.warmup import write_warmup

    module = tf.Module()
    module.weight = tf.Variable(-1.0)
    module.mark = tf.Variable(mark)
    traced = tf.function(input_signature=[tf.TensorSpec([None], tf.string, "source")])

    def answer(source):
        tf.debugging.Assert(tf.reduce_all(source != "poison"), ["a row is poison"])
        length = tf.cast(tf.strings.length(source), tf.float32)
        return {"text": tf.strings.upper(source) + module.mark, "score": module.weight * length}

    def provenance(source):
        tokens, begin, end = text.WhitespaceTokenizer().tokenize_with_offsets(source)
        return answer(source) | {
            "truncated": tf.strings.length(source) > 50,
            "count": tf.cast(tokens.row_lengths(), tf.int32),
            "tokens": tokens.to_tensor(),
            "copied": tf.ones_like(begin, tf.float32).to_tensor(),
            "begin": tf.cast(begin, tf.int32).to_tensor(),
            "end": tf.cast(end, tf.int32).to_tensor(),
        }

    def about(source):
        content = {"task": "text", "read": {"source": ["a", "b"], "joiner": " / "}}
        return {"json": tf.fill(tf.shape(source), json.dumps(content))}

    functions = {"serving_default": answer, "provenance": provenance, "about": about}
    signatures = {name: traced(function) for name, function in functions.items()}
    tf.saved_model.save(module, str(folder), signatures)
    write_warmup(folder)
    return folder


@pytest.fixture(scope="session")
def toy_export(tmp_path_factory):
    """Answers with its input in capitals and "!". The row "poison" fails its batch."""
    return _save_toy_text_model(tmp_path_factory.mktemp("toy"), "!")


@pytest.fixture(scope="session")
def other_toy_export(tmp_path_factory):
    """The same with "?"."""
    return _save_toy_text_model(tmp_path_factory.mktemp("other-toy"), "?")


@pytest.fixture(scope="session")
def toy_points_export(tmp_path_factory):
    """Orders points from left to right, counted from 1 and padded with 0."""
    import tensorflow as tf

    from serving.warmup import write_warmup

    @tf.function(
        input_signature=[
            tf.TensorSpec([None, None, 2], tf.float32, "points"),
            tf.TensorSpec([None], tf.int32, "count"),
        ]
    )
    def order(points, count):
        mask = tf.sequence_mask(count, tf.shape(points)[1])
        indices = tf.argsort(tf.where(mask, points[..., 0], 1e9)) + 1
        return {"indices": tf.where(mask, indices, 0), "score": -tf.cast(count, tf.float32)}

    folder = tmp_path_factory.mktemp("toy-points")
    tf.saved_model.save(tf.Module(), str(folder), {"serving_default": order})
    write_warmup(folder)
    return folder


@pytest.fixture(scope="session")
def publish():
    """Puts a SavedModel into a repository as a version, without a push's checks."""

    def publish(export, repository, number):
        shutil.copytree(export, repository / "incoming").rename(repository / str(number))

    return publish
