import gzip
import json
import math

import numpy as np
import pytest
from rouge_score.rouge_scorer import RougeScorer

from keras_copy.errors import InputError
from pipeline import metrics
from pipeline.cli import main


def run_score(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["score", "--json", *map(str, arguments)])
    return stop.value.code, capsys.readouterr()


def test_tokens_are_han_characters_runs_and_marks():
    assert metrics.tokenize("iPhone X好不好? O'Neil_3.14 हिन्दी") == [
        *("iphone", "x", "好", "不", "好", "?", "o", "'", "neil", "_", "3", ".", "14", "हिन्दी")
    ]


@pytest.mark.parametrize(
    "text", ["乌龙茶很好喝", "Это очень хороший чай", "it is good tea.", "ชาอร่อยมาก"]
)
def test_identical_text_scores_100_in_any_script(text):
    assert metrics.score([text], [[text]]) == pytest.approx(
        dict.fromkeys(["rouge1", "rouge2", "rougeL", "bleu", "exact_match", "exact_text"], 100)
        | {"chrf": 100, "cer": 0}
    )


def test_chinese_rouge_counts_characters_and_no_punctuation():
    scores = metrics.score(["好喝，茶"], [["乌龙茶好喝"]])
    assert scores["rouge1"] == pytest.approx(100 * 2 * 3 / (3 + 5))
    assert scores["rouge2"] == pytest.approx(100 * 2 * 1 / (2 + 4))
    assert scores["rougeL"] == pytest.approx(100 * 2 * 2 / (3 + 5))


@pytest.mark.parametrize("stem", [False, True])
def test_english_rouge_is_the_reference_scorers(stem):
    target = "The runners were running home.\nIt was a U.S. record, 3.14 minutes."
    prediction = "A record was set in 3 minutes!\nThe runner runs home"
    kinds = {"rouge1": "rouge1", "rouge2": "rouge2", "rougeL": "rougeLsum"}
    expected = RougeScorer(list(kinds.values()), use_stemmer=stem).score(target, prediction)
    scores = metrics.score([prediction], [[target]], stem)
    for ours, theirs in kinds.items():
        assert scores[ours] == pytest.approx(100 * expected[theirs].fmeasure)


def test_exact_match_ignores_case_and_spaces_but_not_punctuation():
    rows = metrics.row_scores(["o ' neil 好", "O'Neil", ""], [["O'Neil好"], ["ONeil"], ["x"]])
    assert rows["exact_match"].tolist() == [100, 0, 0]


def test_scores_of_the_text_see_case_and_spacing():
    scores = metrics.score(["call ada  now", "cafe\u0301"], [["Call ada now"], ["café"]])
    assert (scores["exact_match"], scores["exact_text"]) == (100, 50)
    assert scores["cer"] == pytest.approx(100 * 2 / 16)


def test_chrf_is_the_f2_of_character_ngrams_with_the_nearest_reference():
    # Of "ab" against "aB", half the characters match and no bigram does.
    assert metrics.chrf(["ab"], [["aB"]]) == pytest.approx(25)
    assert metrics.chrf(["ab", "cd"], [["xy", "ab"], ["cd"]]) == 100


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("น้ำดี ok", ["น้", "ำ", "ดี", "ok"]),
        ("お茶です", ["お", "茶", "で", "す"]),
        ("क्\u200dषमा है।", ["क्\u200dषमा", "है", "।"]),
    ],
)
def test_marks_stay_with_their_letters_and_unspaced_scripts_are_cut(text, tokens):
    assert metrics.tokenize(text) == tokens


def test_thai_gets_credit_for_what_is_shared():
    assert metrics.score(["ชาดี"], [["ชาร้อน"]])["rouge1"] == pytest.approx(100 * 2 * 2 / (3 + 5))


def test_bleu_uses_every_reference_and_the_rest_only_the_target():
    scores = metrics.score(["a b c d", "e f g h"], [["x", "a b c d"], ["e f g h"]])
    assert scores["bleu"] == pytest.approx(100)
    assert scores["exact_match"] == scores["rouge1"] == 50


def test_a_missing_reference_does_not_escape_the_brevity_penalty():
    references = [["a b c d", "x"], ["e f g h i j k l m n o p"]]
    assert metrics.bleu(["a b c d", "e f g h"], references) == pytest.approx(100 / math.e)


def test_copy_recall_counts_source_words_that_cannot_be_generated():
    source, target = "call McKay about X9", "Call McKay, McKay and Lee re X9"
    recall = metrics.copy_recall(["call mckay x9 x9"], [target], [source], {"call"})
    assert recall == pytest.approx(100 * 2 / 3)
    assert metrics.copy_recall(["a"], ["a"], ["a"], {"a"}) is None


def test_lead_baseline_is_as_long_as_the_median_target():
    found = metrics.baselines(
        ["One, two three", "乌龙茶好喝", "x"], [["a"], ["a b c"], ["a b c d"]]
    )
    assert found["lead 3"] == ["One, two", "乌龙茶", "x"]


def test_bootstrap_interval_is_the_normal_one_and_uses_the_pairing():
    random = np.random.default_rng(0)
    baseline, gains = random.normal(50, 30, 400), random.normal(1, 2, 400)
    found = metrics.paired_bootstrap(baseline + gains, baseline)
    assert found.high - found.low == pytest.approx(2 * 1.96 * gains.std() / 20, rel=0.1)
    assert found.p_value < 0.01
    assert metrics.paired_bootstrap(baseline, baseline).p_value == 1
    assert metrics.paired_bootstrap([3], [1]).low == 2


@pytest.mark.parametrize("rows", [(["a"], []), ([], []), (["a"], ["a"]), (["a"], [[]])])
def test_rows_that_do_not_pair_are_refused(rows):
    with pytest.raises(InputError):
        metrics.score(*rows)


def test_command_reads_escaped_line_breaks_and_blank_predictions(tmp_path, capsys):
    predictions, references = tmp_path / "out.txt", tmp_path / "test.jsonl"
    predictions.write_text("c d\\na b\n\n")
    references.write_text('{"source": "s", "target": "a b\\nc d"}\n' * 2)
    status, output = run_score(capsys, "--predictions", predictions, "--references", references)
    assert (status, json.loads(output.out)["rougeL"]) == (0, 50)

    predictions.write_text("a\n")
    status, output = run_score(capsys, "--predictions", predictions, "--references", references)
    assert status == 2
    assert "out.txt has 1 rows" in output.err


def test_command_scores_edits_against_the_sources(tmp_path, capsys):
    files = {
        "sources": "he go home\nall is well\na apple fell\n",
        "references": "he goes home\nall is well\nan apple fell\n",
        "predictions": "he goes home\nall is well\na apple falls\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.txt").write_text(text)
    status, output = run_score(capsys, *(f"--{name}={tmp_path / name}.txt" for name in files))
    scores = json.loads(output.out)
    assert (status, scores["unchanged"]) == (0, 100)
    assert [scores[f"edit_{name}"] for name in ("precision", "recall", "f05")] == [50, 50, 50]


def test_published_outputs_get_the_published_rouge(data_folder):
    with gzip.open(data_folder / "cnndm" / "published_outputs.jsonl.gz") as file:
        rows = [*map(json.loads, file)]
    outputs, targets = [r["pointer_gen_cov"] for r in rows], [[r["target"]] for r in rows]
    scores = metrics.row_scores(outputs, targets, stem=True)
    assert [round(scores[f"rouge{kind}"].mean(), 2) for kind in "12L"] == [39.26, 17.23, 36.17]


def test_json_is_scored_by_its_value():
    target = '{"name": "pay", "arguments": {"to": ["Zoë", "Al"], "sum": 5, "now": true}}'
    outputs = [
        '{"arguments":{"now":true,"sum":5.0,"to":["Zoe\\u0308","Al"]},"name":"pay"}',  # 5 of 5
        '{"name": "pay", "arguments": {"to": ["Zoë", "Al"], "sum": "5", "now": 1}}',  # 3 of 5
        '{"name": "pay", "arguments": {"to": ["Al"]}}',  # 1 of 2
        target.replace('"sum": 5', '"sum": 5, "sum": 5'),
        target.replace("5", "NaN"),
        "[" * 100_000,
    ]
    scores = metrics.score(outputs[:5], [[target]] * 5)
    assert (scores["json_valid"], scores["json_match"]) == (60, 20)
    assert scores["field_f1"] == pytest.approx(100 * 2 * 9 / (12 + 25))
    assert metrics.json_valid(outputs) == 50
    assert "json_match" not in metrics.score(["7"], [["7"]])


def test_unchanged_counts_only_rows_that_needed_no_edit():
    sources, targets = ["Fine.", "Fine too.", "bad", "Good"], ["Fine.", "Fine too.", "Bad", "Good"]
    outputs = ["Fine.", "Fine too", "bad", "good"]
    assert metrics.unchanged(outputs, targets, sources) == pytest.approx(100 / 3)
    assert metrics.unchanged(["bad"], ["Bad"], ["bad"]) is None
