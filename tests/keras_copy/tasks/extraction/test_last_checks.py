import json
import random

import tensorflow as tf

from keras_copy.tasks.extraction.last_checks import keeps_remarks
from keras_copy.tasks.extraction.schema.reading import Remarks


def kept(values, **remarks):
    texts = [json.dumps(value, ensure_ascii=False) for value in values]
    codes = [[[*map(ord, text.ljust(200, "\0"))]] for text in texts]
    return keeps_remarks(tf.constant(codes), Remarks(**remarks)).numpy().tolist()


def test_only_a_set_with_an_item_twice_is_refused():
    draw = random.Random(0)
    items = ["a", "ab", "ba", "a b", "a,", '"a"', "\\", '\\", "', "[", "", "名", 1, "1", 12, None]

    def array():
        return draw.choices(items, k=draw.randrange(5))

    values = [[{"list": array(), "set": array(), "a": "a"}, {"set": array()}] for _ in range(300)]
    expected = [all(len({*x["set"]}) == len(x["set"]) for x in value) for value in values]
    assert kept(values, sets={"set"}) == expected and 30 < sum(expected) < 270
    assert kept([[1, 2], [1, 2, 1]], sets={None}) == [True, False]


def test_a_length_that_no_automaton_counts_still_holds():
    assert kept([["abc"], ["abcd"]], longest=7) == [True, False]
