import pytest

from beam_jobs.prepare.stored_rows import write_split
from beam_jobs.readers import Row
from keras_copy.tasks.text_task import task_of
from keras_copy.text.vocabulary.targets import Targets, target_kind
from pipeline.config import load_config
from pipeline.tasks import task_for_export


@pytest.fixture
def metric_for(tmp_path):
    def metric_for(source, target, **settings):
        write_split(tmp_path, "dev", [Row(source, (target,), None, "dev", 1)] * 3)
        config = load_config({"data": {"train": "-"}, **settings})
        kind = target_kind([(source, target)] * 3)
        name = task_of(config.text, Targets(kind), config.decode).name
        task = task_for_export({"task_name": name, "target_kind": kind})
        return task.choose_metric(config, tmp_path)[0]

    return metric_for


@pytest.mark.parametrize(
    ("source", "target", "metric"),
    [
        ("wake me at 7", '{"name": "alarm", "hour": 7}', "json_match"),
        ("she go to the market", "She goes to the market.", "exact_text"),
        ("she go to the market. " * 10, "She goes to the market. " * 10, "cer"),
        ("你喜欢乌龙茶吗 喜欢 它贵吗", "乌龙茶贵吗", "exact_text"),
        (
            "Acme said on Monday that it will buy Bolt for $5m",
            "Acme to buy its rival Bolt",
            "rougeL",
        ),
        ("how many are there", "7", "exact_text"),
    ],
)
def test_the_metric_follows_the_kind_of_targets(metric_for, source, target, metric):
    assert metric_for(source, target) == metric


def test_the_config_can_rule_out_free_text(metric_for):
    pair = "HELLO ANN", "Hello Ann, my dear old friend."
    assert metric_for(*pair) == "rougeL"
    assert metric_for(*pair, text={"editing": True}) == "exact_text"
    assert metric_for(*pair, decode={"pattern": "Hello .*"}) == "exact_text"
