import pytest

from beam_jobs.prepare.stored_rows import unseen_dev, write_split, write_unseen_dev
from beam_jobs.readers import Row
from keras_copy.data.splits import source_hash


@pytest.mark.parametrize(
    ("trained_on", "left"), [([], ["a b", "c"]), (["A  b"], ["c"]), (["a b", "c"], [])]
)
def test_a_source_that_was_trained_on_is_left_out(tmp_path, trained_on, left):
    dev = [Row(source, ("x",), None, "dev.csv", 1) for source in ("a b", "c")]
    write_split(tmp_path, "dev", dev)
    write_unseen_dev(tmp_path, dev, set(map(source_hash, trained_on)))
    assert [row.source for row in unseen_dev(tmp_path)] == left
