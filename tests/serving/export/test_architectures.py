"""Every head, network and unit, a pretrained encoder and each kind of search rule, through gRPC
and TFLite. Each model joins several of these. Weights that are all but untrained show any mismatch.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import keras_copy as kc
import serving
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS
from pipeline.cli import main
from pipeline.config import load_config, read_config_file, read_preset
from pipeline.evaluation.faithfulness import numbers
from pipeline.run_folder.run import Run
from pipeline.stages.train import Train
from pipeline.synthetic import generate
from serving.client import Client

SOURCES = ["McDonald's 𠮷野家 refunds ZK77", "le chat de McKay dort", "好 a", "x", ""]
PARTS = ("embedding", "encoder", "decoder", "attention", "head")
SIZES = {f"{part}_size": 8 for part in PARTS}


@pytest.fixture
def agreed(tmp_path, embedded, main_signature_only):
    """The predictions of a model's SavedModel behind a server, once its TFLite file gives them."""

    def agreed(model, sources=SOURCES, **decode):
        decode = kc.DecodeSettings(**{"beam": 2, "min_length": 3, "max_length": 5} | decode)
        serving.export_saved_model(model, tmp_path / "served/1", decode)
        serving.convert_to_tflite(model, tmp_path / "model.tflite", decode)
        with embedded(tmp_path / "served") as server, Client(server.grpc_address) as client:
            served = list(client.predict(sources))
        on_device = serving.load(tmp_path / "model.tflite").predict(sources)
        for one, other in zip(on_device, served, strict=True):
            assert (one.text, one.declined, one.cut) == (other.text, other.declined, other.cut)
            assert [t.span for t in one.tokens] == [t.span for t in other.tokens]
            assert one.score == pytest.approx(other.score, abs=1e-3)
            assert one.confidence == pytest.approx(other.confidence, abs=1e-3)
        return served

    return agreed


@pytest.fixture
def trained(tmp_path, monkeypatch, eagerly):
    """A model that has come from files through `prepare` and one step of `train`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pipeline.tasks.text_records._SAMPLES", 0)
    rows = generate("messages", 60, seed=0)
    rows = [json.dumps(row | {"target": row["target"][:5]}) + "\n" for row in rows]
    Path("pairs.jsonl").write_text("".join(rows))

    def trained(preset, *settings):
        settings += tuple(f"model.{name}={size}" for name, size in SIZES.items())
        settings += ("data.augment=false", "train.average_weights=false")
        settings += ("text.max_source_tokens=30", "text.max_target_tokens=6", "decode.min_length=1")
        options = f"--train pairs.jsonl --out run --preset {preset} --steps 1".split()
        for stage in ("prepare", "train"):
            with eagerly(), pytest.raises(SystemExit, match="0"):
                main([stage, *options, *(f"--set={setting}" for setting in settings)])
        return kc.load_model("run/model.keras")

    return trained


def has_pieces(model):
    return any(word.startswith("##") for word in model.vocabulary.words)


def assert_spans_hold_their_tokens(predictions):
    copies = [
        (token.text.lower(), source[slice(*token.span)].lower())
        for source, prediction in zip(SOURCES, predictions, strict=True)
        for token in prediction.tokens
        if token.span
    ]
    assert len(copies) > 5
    assert all(written == read for written, read in copies)


def test_a_transformer_pointer_over_split_text_with_a_bert(trained, agreed):
    model = trained(
        "tiny",
        *("text.unit=spaces", "model.mechanism=pointer"),
        *("model.encoder=transformer", "model.decoder=transformer"),
        f"model.pretrained={read_preset('minilm')['model']['pretrained']}",
        "model.pretrained_layers=1",
    )
    assert not has_pieces(model)
    found = agreed(model, min_length=5, block_ngrams=1)
    assert all(token.span for prediction in found for token in prediction.tokens)
    assert_spans_hold_their_tokens(found)
    assert sorted(found[0].text.lower().split()) == sorted(SOURCES[0].lower().split())  # with 𠮷


def test_copynet_over_word_pieces_with_trigrams_and_vectors(trained, agreed, capsys):
    Path("vectors.txt").write_text("the 1 2\nqqq 3 4\n")
    model = trained(
        "gu-2016",
        *("text.unit=wordpiece", "vocabulary.pieces=300"),
        *("text.ngram_buckets=100", "data.vectors=vectors.txt"),
    )
    assert has_pieces(model)
    assert "start from their vectors" in capsys.readouterr().err
    Path("vectors.txt").unlink()
    run = Run(Path("run"), load_config(read_config_file(Path("run/config.yaml"))))
    assert Train(run).why_unusable() is None
    model.head.word_layer.bias.assign_sub(3 * np.ones(model.head.word_layer.units))  # so it copies
    assert_spans_hold_their_tokens(agreed(model, block_ngrams=1))


def test_a_pointer_generator_with_coverage_over_characters(trained, agreed):
    model = trained("see-2017", "text.unit=characters", "train.coverage_from=0")
    assert has_pieces(model) and model.settings.coverage
    model.head.gate.bias.assign([-3])  # so it copies
    found = agreed(model, block_ngrams=1, coverage_penalty=0.01, switch="hard")
    assert_spans_hold_their_tokens(found)


def test_a_pointer_softmax_that_translates_within_bans_and_a_limit_of_characters(agreed):
    words = (*SPECIAL_WORDS, "the", "a", "le")
    vocabulary = kc.Vocabulary(
        words, needed=6, generable=6, source_start=5, shared=False, translations={"chat": "cat"}
    )
    settings = kc.ModelSettings(**read_preset("gulcehre-2016")["model"] | SIZES)
    rules = {"banned": ["THE", "a", "de dort"], "max_characters": 18, "block_ngrams": 1}
    found = agreed(kc.build_model(vocabulary, None, settings), ["chat de dort", *SOURCES], **rules)
    assert sorted(found[0].text.lower().split()) == ["cat", "de", "dort"]
    assert "de dort" not in found[0].text.lower()
    assert all(len(prediction.text) <= 18 for prediction in found)


def test_a_generator_that_samples_grounds_and_declines(agreed):
    words = (*SPECIAL_WORDS, "the", "uk", *"周杰伦o'", "neil", "3", "14", *".-")
    vocabulary = kc.Vocabulary(words, 16, 16, frequencies=(99,) * 11 + (3,) + (99,) * 4)
    settings = kc.ModelSettings(mechanism="none", decoder="lstm", **SIZES)
    model = kc.build_model(vocabulary, None, settings)
    model.head.word_layer.bias.assign([2.0 * (word == "3") for word in words])
    sources = ["", "Zed O'Neil 听周杰伦", *(f"3.14 -3 the UK {'!' * n}" for n in range(19))]
    decode = {"beam": 2, "min_length": 5, "max_length": 6, "top_k": 100}
    decode |= {"ground": "names", "names": ["周杰伦", "the UK"]}
    free = model.graph(kc.DecodeSettings(**decode)).outputs(tf.constant(sources), 1)
    texts, scores = free["text"].numpy(), free["score"].numpy()
    least = float(np.sort(scores)[10:12].mean())
    found = agreed(model, sources, **decode, min_score=least)
    assert [(prediction.declined, prediction.text) for prediction in found] == [
        (True, source) if score < least else (False, text.decode())
        for source, text, score in zip(sources, texts, scores, strict=True)
    ]
    written = {n for p in found if not p.declined for n in numbers(p.text)}
    assert written and written <= {"3.14", "-3"}
    assert not any(token.copied for prediction in found for token in prediction.tokens)
    assert not any(prediction.tokens for prediction in found if prediction.declined)
