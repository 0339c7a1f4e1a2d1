"""One small tagger, trained until it is right, and all that is then done with it."""

import json
import random

import pytest

import keras_copy as kc
import serving
from keras_copy.recipe.fitting import InMemory
from keras_copy.recipe.preparing import Recipe, prepare
from keras_copy.tasks.judging import judge
from pipeline.bundle.writing import write_around
from pipeline.conversion import Figures
from pipeline.evaluation.expecting import expectation
from tests.bundles import assert_same_answers, inputs_like, page_of, typed

SMALL = kc.ModelSettings(embedding_size=16, encoder_size=48, tagger_layers=1, tagger_dropout=0.1)
TEXT = kc.TextSettings(max_source_tokens=4096)


def call(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def command(draw):
    one, other = ("".join(draw.choices("bcdfghklmnprst", k=6)).title() for _ in range(2))
    minutes, loud = draw.randrange(3000), draw.random() < 0.5
    return draw.choice(
        [
            (f"{'blast' if loud else 'play'} {one}", call("play", song=one, loud=loud)),
            (f"wait {minutes:,} minutes", call("timer", minutes=minutes)),
            (f"ride from {one} to {other}", call("ride", start=one, end=other)),
            (f"invite {one} with {other}", call("invite", guests=[one, other])),
        ]
    )


def pairs(count, seed):
    draw = random.Random(seed)
    rows = [[command(draw) for _ in range(draw.choice([0, 1, 1, 2, 2, 3]))] for _ in range(count)]
    return [
        (
            " then ".join(text for text, _ in row) or f"hello {draw.randrange(999)}",
            json.dumps([target for _, target in row]),
        )
        for row in rows
    ]


UNSEEN = dict(pairs(20, 1)) | {
    "ride from Zoë to Zoë": json.dumps([call("ride", start="Zoë", end="Zoë")]),
    "wait 1,500 minutes": json.dumps([call("timer", minutes=1500)]),
}


@pytest.fixture(scope="module")
def model():
    train = kc.TrainSettings(steps=150, batch_size=32, learning_rate=0.02, validations=1)
    options = {"vectors": "none", "augment": False, "quiet": True}
    return kc.fit(pairs(600, 0), text=TEXT, model=SMALL, train=train, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("exports")


@pytest.fixture(scope="module")
def exports(model, folder):
    kc.save_model(model, folder / "model.keras")
    stored = kc.load_model(folder / "model.keras")
    serving.export_saved_model(stored, folder / "saved")
    serving.convert_to_tflite(stored, folder / "model.tflite")
    return serving.load(folder / "saved"), serving.load(folder / "model.tflite")


def test_both_exports_write_calls_with_values_that_were_never_seen(exports):
    saved, device = ([*export.predict(UNSEEN)] for export in exports)
    assert [x.value for x in saved] == [*map(json.loads, UNSEEN.values())]
    assert [field.span for field in saved[-2].fields] == [None, (10, 13), (17, 20)]
    for one, other in zip(saved, device, strict=True):
        assert (one.text, one.tokens) == (other.text, other.tokens)
        assert one.confidence == pytest.approx(other.confidence, abs=1e-3)
        assert [x.span for x in one.fields] == [x.span for x in other.fields]
        assert [x.confidence for x in one.fields] == pytest.approx(
            [x.confidence for x in other.fields], abs=1e-3
        )


@pytest.mark.parametrize("source", ["", " \n", "wait 2.5 minutes", "wait 1,50 minutes"])
def test_an_input_with_no_valid_reading_is_declined(exports, source):
    for export in exports:
        [prediction] = export.predict([source])
        assert (prediction.declined, prediction.text, prediction.fields) == (True, "", ())


def test_alternatives_are_distinct_and_begin_with_the_answer(exports):
    for export in exports:
        texts, scores = zip(*export.alternatives("play Zoë"), strict=True)
        assert json.loads(texts[0]) == [call("play", song="Zoë", loud=False)]
        assert len(set(texts)) == len(texts) > 1 and list(scores) == sorted(scores, reverse=True)


def test_a_source_of_thousands_of_tokens_is_read_whole(exports):
    source = "hello " * 4000 + "then play Zoë"
    saved, device = (next(export.predict([source])) for export in exports)
    assert not saved.truncated and not device.truncated and saved.text == device.text


def test_a_model_that_starts_from_it_gains_a_tool_and_keeps_what_it_knew(model):
    more = [(f"call {name}", json.dumps([call("dial", who=name)])) for name in ("Al", "Bo", "Cy")]
    data = InMemory(pairs(50, 2) + more, more)
    words = prepare(Recipe(TEXT, model=SMALL, start=model.vocabulary, augment=False), data, data)
    grown = kc.build_model(words, TEXT, SMALL, start=model)
    assert {json.loads(kind.name) for kind in grown.layout.kinds} == {
        "play",
        "timer",
        "ride",
        "invite",
        "dial",
    }
    found = kc.Writer(grown).predict(list(UNSEEN))
    assert [*map(json.loads, found)] == [*map(json.loads, UNSEEN.values())]


def test_a_mislabelled_row_is_doubted_and_a_right_one_has_the_score_of_its_output(model, exports):
    source = "ride from Zoë to Brt"
    right, swapped, unknown = (
        json.dumps([call("ride", start=a, end=b)])
        for a, b in [("Zoë", "Brt"), ("Brt", "Zoë"), ("Zoë", "Rome")]
    )
    found = judge(model, [(source, x) for x in (swapped, unknown, right)], kc.DecodeSettings())
    (answer,) = exports[1].predict([source])
    assert found[0].doubt > 3 and "not in the source" in found[1].problem
    assert found[2].log_prob == pytest.approx(answer.score, abs=0.01)
    expected = expectation(model, kc.DecodeSettings(), source, swapped, answer)
    assert expected.rest.startswith('"Brt", "end"')
    assert expected.sentences[1] == 'For 0.arguments.start, it prefers "Zoë" to "Brt".'


def test_its_bundle_lights_the_fields_in_a_browser(exports, folder, browser):
    write_around(folder, [], Figures(0), None)
    with page_of(browser, folder) as page:
        shown = typed(page, "ride from Zoë to Brt")
        assert shown.locator("mark[data-name=end]").text_content() == "Brt"
        typed(page, "wait 2.5 minutes")
        assert "declines" in page.inner_text("#notice")
        assert_same_answers(page, folder, inputs_like([*UNSEEN]))
