import json

import jsonschema

import keras_copy as kc
import serving
from keras_copy.text.vocabulary.ids import BYTE_WORDS, SPECIAL_WORDS
from serving.runtime.metadata import read_metadata

PROPERTIES = {
    "code": {"type": "string", "pattern": "^[A-Z]{2} [0-9]$"},
    "text": {"type": "string", "x-copied": True, "minLength": 3},
}
SCHEMA = {"type": "object", "properties": PROPERTIES, "required": ["code", "text"]}
SOURCES = ['ab7 "\\\t\x01"', "", '"' * 500, "cd 4 \ud800\0 ＂", "9"]


def test_an_untrained_model_in_int8_fits_its_schema(tmp_path, main_signature_only):
    words = (*SPECIAL_WORDS, *BYTE_WORDS, *'{}":,\\', "code", "text")
    vocabulary = kc.Vocabulary(words, len(words), len(words), lossless=True)
    sizes = dict.fromkeys(["embedding_size", "encoder_size", "decoder_size", "head_size"], 8)
    settings = kc.ModelSettings(mechanism="span", self_attention_layers=0, **sizes)
    decode = kc.DecodeSettings(schema=SCHEMA, beam=2, max_length=24, block_ngrams=3)
    path = tmp_path / "model.tflite"
    serving.convert_to_tflite(kc.build_model(vocabulary, None, settings), path, decode, "int8")
    assert read_metadata(path)["schema"] == SCHEMA
    found = list(serving.load(path).predict(SOURCES))
    for prediction in found:
        assert prediction.declined == (not prediction.text)
        if prediction.text:
            jsonschema.validate(json.loads(prediction.text), SCHEMA)
    assert len({prediction.text for prediction in found}) > 2
    assert found[1].declined
