"""Every unit, and a pretrained encoder, from files through prepare and fit to both exports."""

import json

import pytest

import keras_copy as kc
import serving
from pipeline.cli import main
from pipeline.config import load_config, read_config_file, read_preset
from pipeline.stages.run_folder import Run
from pipeline.stages.train import Train
from pipeline.synthetic import generate
from serving.client import Client

BERT = read_preset("minilm")["model"]["pretrained"]
SOURCES = ["McDonald's 𠮷野家 refunds ZK77", "好 a", ""]
UNITS = {
    "wordpiece": ["text.ngram_buckets=100", "data.vectors=vectors.txt"],
    "spaces": [f"model.pretrained={BERT}", "model.pretrained_layers=1"],
    "characters": [],
}


@pytest.mark.parametrize("unit", UNITS)
def test_the_server_and_the_device_agree(unit, tmp_path, monkeypatch, embedded, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [json.dumps(row) + "\n" for row in generate("messages", 200, seed=0)]
    (tmp_path / "pairs.jsonl").write_text("".join(rows))
    (tmp_path / "vectors.txt").write_text("the 1 2\nqqq 3 4\n")
    settings = [f"text.unit={unit}", "vocabulary.pieces=300", "train.validations=1", *UNITS[unit]]
    options = [
        "--train",
        "pairs.jsonl",
        "--out",
        "run",
        "--preset",
        "tiny",
        "--steps",
        "2",
        "--mechanism",
        "pointer",
    ]
    for stage in ("prepare", "train"):
        with pytest.raises(SystemExit) as end:
            main([stage, *options, *(f"--set={setting}" for setting in settings)])
        assert end.value.code == 0
    assert ("start from their vectors" in capsys.readouterr().err) == (unit == "wordpiece")
    (tmp_path / "vectors.txt").unlink()
    assert (
        Train(
            Run(tmp_path / "run", load_config(read_config_file(tmp_path / "run/config.yaml")))
        ).why_unusable()
        is None
    )
    model = kc.load_model("run/model.keras")
    assert any(word.startswith("##") for word in model.vocabulary.words) == (unit != "spaces")

    decode = kc.DecodeSettings(beam=2, min_length=5, max_length=5, block_ngrams=1)
    serving.export_saved_model(model, "served/1", decode)
    serving.convert_to_tflite(model, "model.tflite", decode)
    with embedded(tmp_path / "served") as server, Client(server.grpc_address) as client:
        served = list(client.predict(SOURCES))
    on_device = list(serving.load("model.tflite").predict(SOURCES))
    assert [p.text for p in on_device] == [p.text for p in served]
    assert [p.score for p in on_device] == pytest.approx([p.score for p in served], abs=1e-3)
    for source, prediction in zip(SOURCES, served, strict=True):
        assert all(t.text.lower() == source[slice(*t.span)].lower() for t in prediction.tokens)
    if unit == "spaces":  # BERT has no 𠮷.
        assert sorted(served[0].text.lower().split()) == sorted(SOURCES[0].lower().split())
