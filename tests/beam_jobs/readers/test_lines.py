"""Files without columns: plain lines, aligned files and stories."""

from pathlib import Path

import pytest

from beam_jobs.readers import (
    input_files,
    read_column,
    read_pairs,
    read_sources,
)
from keras_copy.errors import InputError
from pipeline.tasks.editing import Editing


def test_plain_lines_are_not_cut_in_silence(write, caplog):
    lines = ["Hello there", "text, summary", "and more"]
    assert [row.source for row in read_sources(write("a.txt", "\n".join(lines)))] == lines
    assert [row.source for row in read_sources(write("b.txt", "Name:\tBob\n"))] == ["Name:"]
    assert "read.format=lines" in caplog.text


def test_plain_lines_keep_one_row_each(write):
    lines = ["Hello, world", "", '"Quoted," she said; twice', "{not json}", " text ", "a, b"]
    path = write("a.txt", "\n".join(lines) + "\n")
    assert [row.source for row in read_sources(path)] == lines
    assert list(read_column(path)) == [(line,) for line in lines]


def test_two_tables_are_not_taken_for_aligned_files(write):
    with pytest.raises(InputError, match="each is a table"):
        list(read_pairs(write("a.txt", "a a\tA\n") + "," + write("b.txt", "c c\tC\n")))


def test_line_aligned_files(write, pairs):
    source = write("src-train.txt", "one, two\rthree\n\n[four]\nfive\n")
    target = write("tgt-train.txt", "1\r\n\r\n4\r\n5\r\n\r\n")
    expected = [("one, two three", "1"), ("[four]", "4"), ("five", "5")]
    assert pairs(source) == pairs(f"{source},{target}") == expected
    assert pairs(str(Path(source).parent)) == expected
    assert input_files(source) == [source, target]
    with pytest.raises(InputError, match=r"src-train.txt has 4 and .*short has 1, so line 3"):
        pairs(f"{source},{write('short', '1')}")


def test_stories_and_globs(write, tmp_path):
    write("s [1]/b.story", "It rained.\n\nAll day.\n\n@highlight\n\nRain\n\n@highlight\n\nWet!")
    write("s [1]/a.story", "Nothing marks this one.")
    for pattern in ("s [1]", "s [1]/*.story"):
        empty, row = read_pairs(str(tmp_path / pattern))
        assert empty.reason == "empty target"
        assert row[:3] == ("It rained. All day.", ("Rain.\nWet!",), "b")


@pytest.mark.parametrize("pattern", ["notes", "notes/*", "notes/a.txt"])
def test_an_editing_model_gets_whole_lines_however_its_files_are_named(write, tmp_path, pattern):
    write("notes/a.txt", "a)\tHe run.\nb)\tWe runs.\n")
    texts = Editing("edits").read_inputs(None, str(tmp_path / pattern), {})
    assert list(texts) == ["a)\tHe run.", "b)\tWe runs."]
