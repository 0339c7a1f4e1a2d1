"""`cut`, with released weights under today's search."""

import json
from pathlib import Path

import pytest

import serving


@pytest.mark.parametrize("limit", [{"max_length": 12}, {"max_characters": 45}])
def test_only_outputs_that_a_limit_shortened_are_cut(unpack, limit):
    unpack("c18f159/recurrent")
    sources = [
        json.loads(line)["source"] for line in Path("inputs.jsonl").read_bytes().splitlines()
    ]
    whole = json.loads(Path("outputs.json").read_bytes())["saved_model"]
    limited = list(serving.load("run/serving/1", limit).predict(sources))
    flags = {"whole": set(), "shortened": set()}
    for row, prediction in zip(whole, limited, strict=True):
        if row["text"].startswith(prediction.text):
            flags["whole" if row["text"] == prediction.text else "shortened"].add(prediction.cut)
    assert flags == {"whole": {False}, "shortened": {True}}
