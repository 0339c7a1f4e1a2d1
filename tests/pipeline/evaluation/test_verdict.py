import numpy as np
import pytest

from pipeline.evaluation.verdict import against, answerable, verdict


def right(count):
    return 100.0 * (np.arange(200) < count)


def sentences(own, baseline, **changes):
    metrics = {
        "metric": "exact_text",
        "rows": {"dev": 200},
        "dev": {"exact_text": own / 2},
        "baselines": {"dev": {"do nothing": {"exact_text": baseline / 2}}},
        "intervals": {"dev": {"exact_text": (1, 99)}},
        "best_baseline": against(right(own), {"a": right(0), "do nothing": right(baseline)}, False),
        **dict.fromkeys(("answerable", "must_pass", "earlier")),
    }
    return [*verdict(metrics | changes)]


def test_a_model_that_beats_the_best_baseline_begins_with_its_score():
    score, baseline = sentences(180, 100)
    assert score == "On 200 dev rows, exact_text is 90.0 (95% interval 1.0–99.0)."
    assert baseline.startswith('The best baseline, "do nothing", has 50.0 on dev.')
    assert "surely better, with a difference of +40.0" in baseline


@pytest.mark.parametrize(("own", "how"), [(101, "not surely better"), (50, "worse")])
def test_one_that_does_not_is_told_so_first(own, how):
    assert sentences(own, 100)[0].startswith(f"This model is {how} than a baseline")


def test_a_lower_error_rate_is_better():
    found = against(right(10), {"low": right(50), "high": right(150)}, lower=True)
    assert (found["name"], found["surely"]) == ("low", "better")


def test_an_editor_that_hardly_edits_is_shown_up():
    dev = {"exact_text": 51, "edit_recall": 1.47, "edit_precision": 80, "unchanged": 100}
    assert "It makes 1% of the wanted edits, and 80% of its" in sentences(102, 100, dev=dev)[-1]


def test_the_share_that_can_be_answered():
    confidences = np.linspace(1, 0, 100)
    assert answerable(confidences, np.arange(100) < 57) == 0.6  # 57 of 60 is 95%.
    assert answerable(confidences, np.arange(100) < 5) == 0  # So few prove nothing.
    assert answerable(np.ones(100), np.arange(100) < 57) == 0  # No threshold parts them.
    assert answerable(confidences, np.arange(100) > 4) == 1
