import pytest

from pipeline.evaluation.target_kinds import choose_metric


@pytest.mark.parametrize(
    ("source", "target", "metric"),
    [
        ("wake me at 7", '{"name": "alarm", "hour": 7}', "json_match"),
        ("she go to the market", "She goes to the market.", "exact_text"),
        ("she go to the market. " * 10, "She goes to the market. " * 10, "cer"),
        ("你喜欢乌龙茶吗 喜欢 它贵吗", "乌龙茶贵吗", "exact_text"),
        ("Acme said on Monday that it will buy Bolt for $5m", "Acme buys Bolt", "rougeL"),
        ("how many are there", "7", "rougeL"),
    ],
)
def test_the_metric_follows_the_kind_of_targets(source, target, metric):
    assert choose_metric([(source, target)] * 3)[0] == metric


def test_the_config_can_rule_out_free_text():
    pairs = [("HELLO ANN", "Hello Ann, dear.")] * 3
    assert (choose_metric(pairs)[0], choose_metric(pairs, "edits")[0]) == ("rougeL", "exact_text")
