"""Whatever a file is called, its name cannot act on the terminal."""

import pytest

from pipeline.cli import main

NAME = "周\u3000a\x1b]0;title\x07\x9b2J\r\nError: b\u202e"
SHOWN = "周\u3000a" + r"\x1b]0;title\x07\x9b2J\r\nError: b\u202e"


def error_of(capsys, *arguments):
    with pytest.raises(SystemExit) as end:
        main(arguments)
    assert end.value.code == 2
    return capsys.readouterr().err


@pytest.mark.parametrize(
    "arguments",
    [("preview", NAME), ("predict", NAME, "text"), ("prepare", "--out=run", "--config", NAME)],
)
def test_control_codes_are_shown_escaped(arguments, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (line,) = error_of(capsys, *arguments).splitlines()
    assert line.startswith("Error: ")
    assert SHOWN in line


def test_so_are_those_that_the_parser_quotes(capsys):
    error = error_of(capsys, "versions", "run", NAME)
    assert "\\x1b]0;title" in error
    assert not set(error) & set("\x1b\x07\x9b\r\u202e")


def test_each_fault_keeps_a_line_of_its_own(capsys):
    settings = ["--set=decode.beem=1", "--set=train.steps=0"]
    first, second = error_of(capsys, "run", "--train=a", "--out=run", *settings).splitlines()
    assert first.startswith("Error: train.steps='0'")
    assert second.startswith("  decode.beem is not a setting")
