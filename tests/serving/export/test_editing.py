"""An untrained editing model, which edits wildly unless the margin holds it back."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

import keras_copy as kc
import serving
from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.text.tokens.tokenizer import decode_text
from keras_copy.text.vocabulary.ids import END
from serving.runtime.prediction import read_provenance
from serving.runtime.waiting import Abandoned, Requester, working_for

PAIRS = [(f"she go to {n} .", f"She goes to {n}.") for n in range(5)]
TEXTS = ["", " \ufeffa\tcafe\u0301  iPhone\r\n\n中文。好\0!\u00a0", "she go to town and on and on"]


def with_rules(vocabulary, least_kept):
    rules = EditingRules(16, 10, least_kept=least_kept).to_config()
    return replace(vocabulary, targets=replace(vocabulary.targets, rules=rules))


def untrained(least_kept=0):
    text, words = kc.TextSettings(editing=True, max_source_tokens=20), kc.VocabularySettings()
    vocabulary = kc.build_vocabulary(kc.count_words(PAIRS, text, words), words)
    sizes = {f"{part}_size": 8 for part in ("embedding", "encoder", "decoder", "attention", "head")}
    settings = kc.ModelSettings(mechanism="pointer-generator", self_attention_layers=0, **sizes)
    return kc.build_model(with_rules(vocabulary, least_kept), text, settings)


def provenance(graph, texts):
    outputs = graph.signatures()["provenance"](tf.constant(texts))
    rows = ({name: x[i].numpy() for name, x in outputs.items()} for i in range(len(texts)))
    return list(map(read_provenance, rows))


@pytest.fixture(scope="module")
def model():
    return untrained()


def test_text_comes_back_untouched_unless_an_edit_is_worth_the_margin(model, eager):
    decode = kc.DecodeSettings(edit_margin=100, beam=1, max_length=7)
    assert kc.Writer(model, decode).predict(TEXTS) == TEXTS


def test_by_default_a_segment_that_it_is_unsure_of_keeps_its_text(model, eager):
    decode = {"edit_margin": 0, "beam": 1, "max_length": 7}
    (edited,), (kept,) = (
        provenance(model.graph(kc.DecodeSettings(**decode, min_confidence=x)), ["a b c"])
        for x in (0, None)
    )
    assert edited.text != "a b c" and (kept.text, kept.declined) == ("a b c", True)


def test_the_default_threshold_lets_a_must_pass_row_through(eager):
    model, decode = untrained(), kc.DecodeSettings(edit_margin=100, beam=1, max_length=7)
    graph, row = model.graph(decode), ("she go to", "she go to")
    graph._trace = lambda _: lambda source, n_best, greedy: graph.outputs(source, n_best)
    graph.calibrate([("a b", "A b")], [row])
    (prediction,) = provenance(model.graph(decode), [row[0]])
    assert prediction.confidence < 0.001 and not prediction.declined


def test_a_segment_that_is_cut_keeps_its_text(model, eager):
    decode = kc.DecodeSettings(edit_margin=0, min_confidence=0, beam=1, max_length=2)
    (prediction,) = provenance(model.graph(decode), ["she  go to"])
    assert (prediction.text, prediction.cut, prediction.edits) == ("she  go to", True, ())


def test_an_output_that_drops_more_than_training_targets_did_is_passed_over(eager):
    model, source = untrained(least_kept=1), ["a b c d e f"]
    model.head.word_layer.bias.assign(50 * np.eye(model.head.vocabulary_size)[END])
    decode = kc.DecodeSettings(edit_margin=0, min_confidence=0, beam=1, max_length=7)
    assert len(kc.Writer(model, decode).predict(source)[0].split()) == 6
    model.vocabulary = with_rules(model.vocabulary, least_kept=0)
    assert len(kc.Writer(model, decode).predict(source)[0].split()) == 1


def test_the_source_is_scored_as_the_model_scores_it(model, to_examples, eager):
    graph = model.graph(kc.DecodeSettings(edit_margin=100, beam=1, max_length=4))
    (batch,) = to_examples(model.vocabulary, model.text, [("she go to",) * 2]).batch(1)
    score = graph.write(decode_text(tf.constant(["she go to"]), graph.tokenizer)).score
    assert score.numpy() == pytest.approx([np.sum(model(batch))], abs=1e-3)


def test_the_tflite_runner_edits_as_the_graph_does(model, eagerly, main_signature_only, tmp_path):
    decode = kc.DecodeSettings(edit_margin=0, min_confidence=0, beam=2, max_length=7)
    serving.convert_to_tflite(model, tmp_path / "m.tflite", decode)
    with eagerly():
        expected = provenance(model.graph(decode), TEXTS)
    found = list(serving.load(tmp_path / "m.tflite").predict(TEXTS))
    with ThreadPoolExecutor(4) as threads:
        shared = serving.load(tmp_path / "m.tflite")
        assert [*threads.map(lambda _: [*shared.predict(TEXTS)], range(16))] == [found] * 16
    answers = iter([True, True, False])
    with working_for([Requester(connected=lambda: next(answers))]), pytest.raises(Abandoned):
        next(shared.predict([TEXTS[-1] * 10]))  # It stops between two segments.
    assert expected[1].edits
    for text, ours, theirs in zip(TEXTS, found, expected, strict=True):
        assert (ours.text, ours.edits, ours.cut) == (theirs.text, theirs.edits, theirs.cut)
        assert [token.span for token in ours.tokens] == [token.span for token in theirs.tokens]
        sure = [[edit.confidence for edit in x.edits] for x in (ours, theirs)]
        assert sure[0] == pytest.approx(sure[1], abs=1e-3)
        assert ours.score == pytest.approx(theirs.score, abs=1e-3)
        for edit in reversed(ours.to_json()["edits"]):
            text = text[: edit["span"][0]] + edit["text"] + text[edit["span"][1] :]
        assert text == ours.text


@pytest.mark.parametrize(
    "change", [{"max_characters": 9}, {"fallback": "nothing"}, {"pattern": "a"}]
)
def test_a_setting_that_would_lose_text_is_refused(model, change):
    with pytest.raises(kc.InputError, match=f"decode.{next(iter(change))} cannot hold"):
        kc.Writer(model, kc.DecodeSettings(**change))
