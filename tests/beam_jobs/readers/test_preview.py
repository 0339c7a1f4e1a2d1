"""`keras-copy preview`."""

import json
import subprocess
import sys

import pytest

from beam_jobs.readers import (
    check_rejects,
    read_pairs,
    read_sources,
)
from keras_copy.errors import InputError
from pipeline.cli.preview import preview

ROWS = [{"source": "Fermé, désolé", "target": "two\nlines"}, {"source": "b", "target": "007"}]


def test_preview_is_light_and_prints_every_pair(write):
    script = (
        "import atexit, sys; from pipeline.cli import main\n"
        "heavy = {'tensorflow', 'apache_beam', 'numpy'}\n"
        "atexit.register(lambda: print(*heavy & set(sys.modules), end='', file=sys.stderr))\n"
        "main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", script, "preview", write("a.json", ROWS), "--json"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert [json.loads(line) for line in done.stdout.splitlines()] == ROWS
    assert done.stderr == b""


def test_escape_codes_in_a_files_name_are_shown_escaped(write, caplog, capsys):
    rows = "a\n" * 30
    source, target = write("\x1b[2J.src", rows + "b\n"), write("\x1b[2J.tgt", rows + "\n")
    preview(source)
    shown = "".join(capsys.readouterr())
    assert "\\u001b[2J.tgt" in shown and "\\u001b[2J.src, line 31: empty target" in shown
    with pytest.raises(InputError, match=r"\\u001b\[2J\.src, line 31"):
        check_rejects(1, 1, list(read_pairs(f"{source},{target}"))[-1:], 0.05)
    list(read_sources(write("\x1b[2J.txt", "a b\tc d\n")))
    assert "\\u001b[2J.txt" in caplog.text
