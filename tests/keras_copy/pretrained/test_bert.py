"""A BERT from the hub, against Hugging Face's tokenizer. It downloads MiniLM."""

import dataclasses
import json
import re

import numpy as np
import pytest
import tensorflow as tf
import tokenizers
from numpy.testing import assert_allclose, assert_array_equal

import keras_copy as kc
from keras_copy.pretrained import description
from keras_copy.pretrained.bert_tokenizer import BertTokenizer
from keras_copy.recipe.fitting import InMemory
from keras_copy.recipe.preparing import Recipe, prepare
from keras_copy.text.tokens.tokenizer import Tokenizer, decode_text, tokenize
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS
from keras_copy.training.optimizers import compile_model
from pipeline.config import read_preset

NAME = read_preset("minilm")["model"]["pretrained"]
TEXTS = [
    "McDonald's unaffable CEO paid $3.14m\u00a0for naïve Ångström-ΟΔΟΣ, İstanbul!",
    "你好，𠮷野家の牛丼ですＡＢ１２ 한국어 25°C €5 😀 a\u200bb so\u00adft e\u0301\x00\ufffd",
    f"{'ab' * 40} {'c' * 101}\tend\r\n",
    "",
]


@pytest.fixture(scope="module")
def bert():
    return kc.describe_bert(NAME)


def subwords(bert, texts, **settings):
    tokenizer = Tokenizer.for_source(kc.TextSettings(**settings))
    tokens = tokenize(decode_text(tf.constant(texts), tokenizer), tokenizer)
    return [x.numpy().tolist() for x in BertTokenizer(bert)(tokens)]


def model_on(bert, **settings):
    sizes = dict.fromkeys(["embedding_size", "encoder_size", "decoder_size", "head_size"], 16)
    chosen = kc.ModelSettings(**{"pretrained": NAME} | sizes | settings)
    return kc.build_model(kc.Vocabulary(SPECIAL_WORDS, 4, 4, bert=bert), None, chosen)


@pytest.mark.parametrize("lowercase", [True, False])
def test_the_tokenizer_is_berts_own(bert, lowercase, tmp_path):
    from huggingface_hub import hf_hub_download

    with open(hf_hub_download(NAME, "tokenizer.json"), encoding="utf-8") as file:
        config = json.load(file) | {"truncation": None, "padding": None}
    config["normalizer"]["lowercase"] = lowercase
    (tmp_path / "tokenizer.json").write_text(json.dumps(config))
    reference = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).compile()
    alphabet = list("aAbé\u0301ß1 \t.-'’中あ한°😀\u200b")
    rng = np.random.default_rng(0)
    texts = TEXTS + ["".join(rng.choice(alphabet, 20)) for _ in range(100)]
    changed = description.Bert(**vars(bert) | {"lowercase": lowercase, "strip_accents": lowercase})
    found = [[i for i in row if i] for row in subwords(changed, texts)[0]]
    assert found == [list(reference.encode(text).ids) for text in texts]


def test_each_token_reads_the_subword_that_it_starts_in(bert):
    (ids,), (index,) = subwords(bert, ["An unaffable 𠮷 25°C"])
    assert [bert.pieces[ids[i]] for i in index] == ["an", "una", "[UNK]", "25", "##°", "##c"]


def test_only_the_kept_text_is_read_and_no_more_than_bert_has_room_for(bert):
    (ids,), (index,) = subwords(bert, ["a b c"], max_source_tokens=2, keep="end")
    assert ([bert.pieces[i] for i in ids], index) == (["[CLS]", "b", "c", "[SEP]"], [1, 2])
    (ids,), (index,) = subwords(bert, ["a " * 600], max_source_tokens=600)
    assert (len(ids), bert.pieces[ids[-1]]) == (512, "[SEP]")
    assert index == [*range(1, 511), *[0] * 90]


def test_its_layers_train_at_their_own_rate_or_not_at_all(bert, to_examples):
    model = model_on(bert, pretrained_layers=2, frozen_layers=1)
    encoder = model.embedder.context.bert
    weights = [encoder.pieces, *(layer.widen.kernel for layer in encoder.stack)]
    weights.append(model.embedder.words.embeddings)
    before = [weight.numpy() for weight in weights]
    settings = kc.TrainSettings(learning_rate=0.01, pretrained_learning_rate=1e-4, weight_decay=0)
    compile_model(model, settings)
    examples = to_examples(model.vocabulary, model.text, [("a b", "b"), ("c", "c")])
    model.train_step(next(iter(examples.padded_batch(2))))
    moved = [np.abs(w.numpy() - old).max() for w, old in zip(weights, before, strict=True)]
    assert_allclose(moved, [0, 0, 1e-4, 0.01], rtol=0.01)  # Adam's first step is its rate


def test_a_tagger_reads_it(eager):
    pairs = [(f"call {name}", json.dumps({"who": name})) for name in ("Al", "Bo", "Cy")]
    settings, data = kc.ModelSettings(pretrained=NAME, pretrained_layers=1), InMemory(pairs, pairs)
    model = kc.build_model(
        prepare(Recipe(model=settings, augment=False), data, data), None, settings
    )
    before = model.embedder.context.bert.stack[0].widen.kernel.numpy()
    compile_model(model, kc.TrainSettings())
    model.train_step(next(iter(data.judged.padded_batch(3))))
    assert (
        model.layout and (model.embedder.context.bert.stack[0].widen.kernel != before).numpy().any()
    )


def test_a_trained_model_does_not_need_the_hub(bert, tmp_path, monkeypatch):
    model = model_on(bert, pretrained_layers=1)
    kc.save_model(model, tmp_path / "model.keras")
    monkeypatch.setattr(description, "download", pytest.fail)
    loaded = kc.load_model(tmp_path / "model.keras")
    again = kc.build_model(loaded.vocabulary, loaded.text, loaded.settings, start=loaded)
    for found, expected in zip(again.get_weights(), model.get_weights(), strict=True):
        assert_array_equal(found, expected)


def test_the_weights_come_from_the_revision_that_was_recorded(bert, monkeypatch):
    import huggingface_hub

    assert re.fullmatch("[0-9a-f]{40}", bert.revision)
    vocabulary = kc.Vocabulary(SPECIAL_WORDS, 4, 4, bert=bert)
    assert kc.Vocabulary.from_json(vocabulary.to_json()).bert.revision == bert.revision
    folder, asked = description.bert_folder(NAME), []

    def download(name, revision, **_):
        asked.append(revision)
        return folder

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    model_on(dataclasses.replace(bert, revision="0" * 40), pretrained_layers=1)
    assert asked == ["0" * 40]
