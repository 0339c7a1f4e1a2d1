import csv
import gzip
import io
import json

import pytest

from beam_jobs.bulk.output import output_format, write_rows
from keras_copy.errors import InputError

PLAIN = ['你好, "Ann";\tbye\r\nnow', "a=b", "", "007"]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =A1", "\tx", "\rx", "＝A1"]


def written(name, rows):
    file = io.BytesIO()
    assert write_rows(file, output_format(name), list(rows[0]), rows) == len(rows)
    return gzip.decompress(file.getvalue()) if name.lower().endswith(".gz") else file.getvalue()


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("A.TSV.GZ", "\t")])
def test_a_table_keeps_text_as_text_and_numbers_as_numbers(name, separator):
    rows = [{"id": t, "text": t, "score": -0.5, "tokens": [{"text": t}]} for t in PLAIN + FORMULAS]
    text = written(name, rows).decode()
    assert text.startswith("\ufeff")
    lines = io.StringIO(text[1:], newline="")
    header, *found = csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    assert header == ["id", "text", "score", "tokens"]
    expected = PLAIN + [f"'{formula}" for formula in FORMULAS]
    assert [row[:3] for row in found] == [[cell, cell, -0.5] for cell in expected]
    assert [json.loads(row[3]) for row in found] == [row["tokens"] for row in rows]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json.gz", "a.txt", "a.gz", "a", "a.2024-05-01"])
def test_json_lines_hold_the_text_unchanged(name):
    rows = [{"text": text} for text in [*PLAIN, *FORMULAS, "a\u2028b"]]
    assert list(map(json.loads, written(name, rows).decode().splitlines())) == rows


@pytest.mark.parametrize("name", ["a.parquet", "a.XLSX", "a.xls", "a.xml.gz", "a.csv.bz2", "a.zip"])
def test_an_ending_that_promises_another_format_is_refused(name):
    with pytest.raises(InputError, match=r"cannot write .* ends in \.jsonl"):
        output_format(name)
