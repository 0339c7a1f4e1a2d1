"""Every head, encoder and decoder through gRPC and TFLite. Untrained weights show any mismatch."""

import pytest

import keras_copy as kc
import serving
from keras_copy.text.vocabulary import SPECIAL_WORDS
from pipeline.config import read_preset
from serving.client import Client

SOURCES = ["le chat de McKay dort", "好 a", "x", ""]
SIZES = ("embedding_size", "encoder_size", "decoder_size", "attention_size", "head_size")
MODELS = {
    "pointer": {"mechanism": "pointer", "encoder": "transformer", "decoder": "transformer"},
    "pointer-softmax": read_preset("gulcehre-2016")["model"],
    "copynet": read_preset("gu-2016")["model"],
    "pointer-generator": read_preset("see-2017")["model"],
    "none": {"mechanism": "none", "decoder": "lstm"},
}


@pytest.mark.parametrize("mechanism", MODELS)
def test_the_server_and_the_device_agree(mechanism, tmp_path, embedded):
    translates = mechanism == "pointer-softmax"
    vocabulary = kc.Vocabulary(
        (*SPECIAL_WORDS, "the", "a", "le"),
        needed=6,
        generable=6,
        source_start=5 if translates else 4,
        shared=not translates,
        translations={"chat": "cat"} if translates else {},
    )
    settings = kc.ModelSettings(**MODELS[mechanism] | dict.fromkeys(SIZES, 8))
    model = kc.build_model(vocabulary, None, settings)
    sampling = {"top_k": 3} if mechanism == "none" else {}
    decode = kc.DecodeSettings(beam=2, min_length=3, max_length=5, **sampling)
    serving.export_saved_model(model, tmp_path / "1", decode)
    serving.convert_to_tflite(model, tmp_path / "model.tflite", decode)
    with embedded(tmp_path) as server, Client(server.grpc_address) as client:
        served = list(client.predict(SOURCES))
    on_device = list(serving.load(tmp_path / "model.tflite").predict(SOURCES))
    assert [p.text for p in on_device] == [p.text for p in served]
    assert [p.score for p in on_device] == pytest.approx([p.score for p in served], abs=1e-3)
    assert all(3 <= len(p.tokens) <= 5 for p in served[:3])
    if mechanism == "pointer":
        assert all(token.span for p in served for token in p.tokens)
    if mechanism == "none":
        assert not any(token.copied for p in served for token in p.tokens)
