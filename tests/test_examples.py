import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_each_head_learns_to_copy_in_a_users_own_model(capsys):
    runpy.run_path(str(EXAMPLES / "own_model.py"), run_name="__main__")
    probabilities = dict(line.split() for line in capsys.readouterr().out.splitlines())
    assert len(probabilities) == 4
    assert min(map(float, probabilities.values())) > 0.95


def test_a_users_own_head_keeps_the_contract(capsys, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    runpy.run_path(str(EXAMPLES / "own_head.py"), run_name="__main__")
    assert "keeps the contract" in capsys.readouterr().out


def test_the_manuals_first_program_runs(tmp_path, capsys, monkeypatch, main_signature_only):
    page = (EXAMPLES.parent / "docs/library.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python\n")[1].split("```")[0], {})
    output = capsys.readouterr().out
    assert output.startswith("Refund ZK77 [") and output.endswith("(20, 22), (22, 24)]\n")
