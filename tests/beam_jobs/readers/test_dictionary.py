"""Bilingual word lists."""

import gzip

import pytest

from beam_jobs.readers.dictionary import read_dictionary
from keras_copy.errors import InputError


def test_dictionary(write):
    path = write("d.gz", gzip.compress("été\tsummer\nété\tbeen\nchat cat\n\n".encode()))
    assert read_dictionary(path) == {"été": ["summer", "been"], "chat": ["cat"]}
    with pytest.raises(InputError, match="line 2"):
        read_dictionary(write("e.tsv", "a\tb\nalone\n"))
