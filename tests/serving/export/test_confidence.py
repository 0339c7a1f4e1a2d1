"""The confidence of a trained model, as `keras-copy run` fitted and exported it."""

import json
from pathlib import Path

import numpy as np
import pytest

import keras_copy as kc
import serving

pytestmark = pytest.mark.usefixtures("in_finished_run")

SAVED, DEVICE = "run/serving/1", "run/model.tflite"
FAMILIAR = ["please call Abe McKinley about 12.50", "请联系鲲鹏"]
UNRELATED = ["What is the boiling point of ethanol?", "qwv zzk 7 ) ( pl", "Привет, как дела", ""]


@pytest.fixture
def saved(in_finished_run):
    return serving.load(SAVED, engine="tensorflow")


def test_unrelated_input_gets_a_low_confidence_from_every_signature(saved):
    sources, device = FAMILIAR + UNRELATED, serving.load(DEVICE)
    expected = [prediction.confidence for prediction in device.predict(sources)]
    assert min(expected[: len(FAMILIAR)]) > 0.6
    assert max(expected[len(FAMILIAR) :]) < 0.1
    for model, name in [
        (saved, "serving_default"),
        (saved, "alternatives"),
        (device, "alternatives"),
    ]:
        found = [row["confidence"] for row in model.run(name, sources)]
        assert found == pytest.approx(expected, abs=1e-3)


def test_evaluate_sees_the_confidences_that_were_fitted():
    fitted = kc.load_model(f"{SAVED}/assets.extra/model.keras").calibration
    rows = list(map(json.loads, Path("run/predictions/dev.jsonl").read_bytes().splitlines()))
    assert [row["prediction"] == row["target"] for row in rows] == list(fitted.right)
    np.testing.assert_allclose([row["confidence"] for row in rows], fitted.confidences, atol=1e-4)
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert f"It was fitted on {len(rows)} dev rows" in page
    assert "too few dev rows to promise anything" in page
    assert "share right, by confidence" in page
