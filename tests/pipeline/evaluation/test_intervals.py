import numpy as np
import pytest

from pipeline.config import load_config
from pipeline.evaluation.intervals import intervals, small_dev_warning
from pipeline.evaluation.next_steps import next_steps


def test_a_share_gets_wilsons_interval_even_when_every_row_is_right():
    found = intervals({"exact_match": 75, "json_valid": 100}, lambda _: {}, 20)
    assert found["exact_match"] == pytest.approx((53.13, 88.81), abs=0.01)
    assert found["json_valid"] == pytest.approx((83.89, 100), abs=0.01)


@pytest.mark.parametrize("rows", [15, 130])
def test_the_interval_of_a_ratio_holds_the_truth_19_times_in_20(rows):
    draw, hits = np.random.default_rng(0), 0
    for _ in range(300):
        wanted = draw.integers(5, 15, rows)
        found = draw.binomial(wanted, 0.4)

        def score(at, found=found, wanted=wanted):
            return {"bleu": 100 * found[at].sum() / wanted[at].sum()}

        low, high = intervals(score(range(rows)), score, rows)["bleu"]
        hits += low <= 40 <= high
    assert 0.91 <= hits / 300 <= 0.985


def test_a_dev_set_is_too_small_if_it_is_tiny_or_its_interval_wide():
    assert "20 rows, rougeL on new text may be anywhere from 53 to 89" in small_dev_warning(
        20, "rougeL", (53.1, 88.8)
    )
    cases = [(1, None), (50, (93, 100)), (200, (40, 54)), (200, (44, 50)), (400, (40, 54))]
    assert [bool(small_dev_warning(n, "x", i)) for n, i in cases] == [True] * 3 + [False] * 2


@pytest.mark.parametrize(
    ("pairs", "unlabelled", "best_step", "first"),
    [
        (200, None, 50, "Sources with no targets"),
        (200, "log.txt", 50, "A teacher"),
        (50_000, None, 100, "More time"),
        (50_000, None, 50, "More pairs"),
    ],
)
def test_what_would_help_most(pairs, unlabelled, best_step, first):
    config = load_config({"data": {"train": "pairs.csv", "unlabelled": unlabelled}})
    history = [{"step": 50, "dev_accuracy": 0.8}, {"step": 100, "dev_accuracy": 0.85}]
    training = {"steps": 100, "best_step": best_step, "history": history}
    assert next_steps(config, pairs, training, 50, None)[0].startswith(first)
    assert next_steps(config, pairs, training, 100, None) == []
