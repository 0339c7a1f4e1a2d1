import io
import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_copy.errors import InputError
from pipeline.cli.output import json_line, mark_copied, one_line
from pipeline.tasks.sources import read_texts
from serving.runtime.prediction import Prediction, Token


@given(st.text(st.sampled_from('a好"\\\n\r\x0b\x0c\x1b\x1c\x85\u2028\u2029')))
def test_any_text_takes_one_line(text):
    assert len(f"{one_line(text)}.".splitlines()) == len(json_line(text).splitlines()) == 1
    assert "\x1b" not in one_line(text)
    assert json.loads(json_line(text)) == text


def test_runs_of_copied_tokens_are_marked():
    words = [
        ("Ask", 0),
        ("O", 1),
        ("'", 1),
        ("Neil", 1),
        ("Ask", 1),
        ("或", 0),
        ("乌", 1),
        (".", 0),
    ]
    tokens = tuple(Token(text, copied, (0, 1) if copied else None) for text, copied in words)
    prediction = Prediction("Ask O'Neil Ask\n或乌.", 0.0, False, tokens)
    assert mark_copied(prediction, "[", "]") == "Ask [O'Neil Ask]\\n或[乌]."


def test_every_line_of_standard_input_is_a_row(monkeypatch):
    stdin = io.TextIOWrapper(io.BytesIO(b"\xef\xbb\xbfone\r\n\nbad \xff\nlast"))
    monkeypatch.setattr("sys.stdin", stdin)
    assert list(read_texts(None, None)) == ["one", "", "bad \ufffd", "last"]


def test_columns_are_joined_as_in_training(tmp_path):
    (tmp_path / "new.csv").write_text("body,subject\nb,s\n")
    trained = {"source": ["subject", "body"], "joiner": " // "}
    assert list(read_texts(None, str(tmp_path / "new.csv"), None, trained)) == ["s // b"]
    with pytest.raises(InputError, match="Give one of them"):
        read_texts(["text"], "new.csv")


def test_results_are_utf8_in_any_locale_and_padding_is_no_part_of_a_pair(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"source": " Zoë 好 ", "target": "Zoë\\t"}', "utf-8")
    plain = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [sys.executable, "-m", "pipeline.cli", "preview", tmp_path / "a.jsonl", "--json"]
    line = subprocess.check_output(command, env=os.environ | plain).decode()
    assert json.loads(line) == {"source": "Zoë 好", "target": "Zoë"}
