"""Tiny generated BERTs, in each form that people save them in, against the equations in NumPy."""

import dataclasses
import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import erf, softmax

import keras_copy as kc
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS
from pipeline.cli import main

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "b", "##c"]
SIZE, INNER, HEADS, LAYERS, POSITIONS = 8, 12, 2, 2, 6
CONFIG = {
    "model_type": "bert",
    "hidden_size": SIZE,
    "intermediate_size": INNER,
    "num_attention_heads": HEADS,
    "num_hidden_layers": LAYERS,
    "max_position_embeddings": POSITIONS,
    "layer_norm_eps": 0.1,  # so large that ignoring it shows
}
WORDS = "embeddings.word_embeddings.weight"


def tensors():
    """Values that 8-bit embeddings and 16-bit floats hold exactly. There is no pooler."""
    rng = np.random.default_rng(0)
    shapes = {"embeddings.LayerNorm": (SIZE,)}
    for i in range(LAYERS):
        for part, shape in {
            "attention.self.query": (SIZE, SIZE),
            "attention.self.key": (SIZE, SIZE),
            "attention.self.value": (SIZE, SIZE),
            "attention.output.dense": (SIZE, SIZE),
            "attention.output.LayerNorm": (SIZE,),
            "intermediate.dense": (INNER, SIZE),
            "output.dense": (SIZE, INNER),
            "output.LayerNorm": (SIZE,),
        }.items():
            shapes[f"encoder.layer.{i}.{part}"] = shape
    shapes = {f"{k}.weight": x for k, x in shapes.items()} | {
        **{f"{k}.bias": x[:1] for k, x in shapes.items()},
        WORDS: (len(PIECES) + 1, SIZE),  # Tables are often padded.
        "embeddings.position_embeddings.weight": (POSITIONS, SIZE),
        "embeddings.token_type_embeddings.weight": (2, SIZE),
    }
    made = {name: rng.integers(-127, 128, shape) / 128 for name, shape in shapes.items()}
    made[WORDS][:, 0] = 127 / 128
    return {name: x.astype("float32") for name, x in made.items()}


def expected_states(weights, ids, depth):
    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + CONFIG["layer_norm_eps"])
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    x = weights[WORDS][ids] + weights["embeddings.position_embeddings.weight"][: len(ids)]
    x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
    for layer in (f"encoder.layer.{i}" for i in range(depth)):
        parts = (dense(x, f"{layer}.attention.self.{p}") for p in ("query", "key", "value"))
        heads = zip(*(np.hsplit(part, HEADS) for part in parts), strict=True)
        read = np.hstack([softmax(q @ k.T / np.sqrt(SIZE / HEADS), 1) @ v for q, k, v in heads])
        x = norm(x + dense(read, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        inner = dense(x, f"{layer}.intermediate.dense")
        inner = inner * (1 + erf(inner / np.sqrt(2))) / 2
        x = norm(x + dense(inner, f"{layer}.output.dense"), f"{layer}.output")
    return x


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "bert").mkdir()
    (folder / "config.json").write_text(json.dumps(CONFIG))
    (folder / "vocab.txt").write_text("\n".join(PIECES))
    save_file(tensors(), folder / "model.safetensors")
    return folder


def model_on(folder, bert=None, **settings):
    sizes = dict.fromkeys(["embedding_size", "encoder_size", "decoder_size", "head_size"], 8)
    vocabulary = kc.Vocabulary(SPECIAL_WORDS, 4, 4, bert=bert or kc.describe_bert(str(folder)))
    chosen = kc.ModelSettings(pretrained=str(folder), **sizes | settings)
    return kc.build_model(vocabulary, None, chosen)


def as_first_published(name):
    return "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")


@pytest.mark.parametrize(
    ("rename", "dtype", "depth"),
    [(str, "float32", 2), (as_first_published, "float16", 2), (str, ml_dtypes.bfloat16, 1)],
)
def test_the_states_follow_the_equations_also_after_saving(folder, rename, dtype, depth):
    stored = {rename(name): x.astype(dtype) for name, x in tensors().items()}
    save_file(stored | {"cls.predictions.bias": np.zeros(3)}, folder / "model.safetensors")
    kc.save_model(model_on(folder, pretrained_layers=depth), folder / "model.keras")
    encoder = kc.load_model(folder / "model.keras").embedder.context.bert
    rows = [[2, 4, 6, 5, 1, 3], [2, 5, 3]]
    found = encoder(np.array([rows[0], [*rows[1], 0, 0, 0]], "int32")).numpy()
    for states, ids in zip(found, rows, strict=True):
        expected = expected_states(tensors(), ids, depth)
        np.testing.assert_allclose(states[: len(ids)], expected, atol=1e-5)


def test_a_vocabulary_without_epsilon_and_revision_still_trains_as_it_did(folder):
    stored = kc.Vocabulary(SPECIAL_WORDS, 4, 4, bert=kc.describe_bert(str(folder))).to_config()
    del stored["bert"]["epsilon"], stored["bert"]["revision"]
    model = model_on(folder, kc.Vocabulary.from_config(stored).bert)
    assert model.embedder.context.bert.norm.epsilon == 1e-12


def test_a_vocabulary_for_another_bert_is_refused(folder):
    other = dataclasses.replace(kc.describe_bert(str(folder)), pieces=tuple(PIECES[:-1]))
    with pytest.raises(kc.InputError, match="was not made for"):
        model_on(folder, other)
    with pytest.raises(kc.InputError, match="at most the BERT's 2"):
        model_on(folder, pretrained_layers=3)


@pytest.mark.parametrize("command", ["run", "prepare", "compare"])
def test_too_many_layers_are_refused_before_anything_is_written(folder, command, capsys):
    (folder / "pairs.tsv").write_text("a b\tb\n" * 50)
    options = [f"--set=model.pretrained={folder}", "--set=model.pretrained_layers=3"]
    with pytest.raises(SystemExit) as end:
        main([command, f"--train={folder}/pairs.tsv", f"--out={folder}/run", *options])
    assert end.value.code == 2
    assert "at most the BERT's 2" in capsys.readouterr().err
    assert not (folder / "run").exists()


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("tokenizer_config.json", {"tokenize_chinese_chars": False}, "chinese_chars False"),
        ("config.json", {"model_type": "gpt2"}, "model_type gpt2"),
        ("config.json", {}, "has no 'hidden_size'"),
        ("config.json", CONFIG | {"num_hidden_layers": 3}, "no tensor encoder.layer.2"),
        ("config.json", CONFIG | {"intermediate_size": 9}, r"\[12, 8\].* call for \[9, 8\]"),
        ("config.json", CONFIG | {"max_position_embeddings": 7}, r"call for \[7, 8\]"),
        ("model.safetensors", "cut short", "is damaged"),
        ("vocab.txt", None, r"has no vocab\.txt"),
    ],
)
def test_what_is_wrong_with_a_folder_is_named(folder, file, content, message):
    (folder / file).write_text(json.dumps(content))
    if content is None:
        (folder / file).unlink()
    with pytest.raises(kc.InputError, match=message):
        kc.describe_bert(str(folder))


def test_quantised_weights_and_an_absent_folder_are_named(folder):
    save_file(tensors() | {WORDS: np.ones((8, SIZE), "int8")}, folder / "model.safetensors")
    with pytest.raises(kc.InputError, match="in I8"):
        kc.describe_bert(str(folder))
    with pytest.raises(kc.InputError, match="is no folder"):
        kc.describe_bert(str(folder / "absent"))
