import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name):
    done = subprocess.run([sys.executable, name], cwd=EXAMPLES, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_head_learns_to_copy_in_a_users_own_model():
    probabilities = dict(line.split() for line in run("own_model.py").splitlines())
    assert len(probabilities) == 4
    assert min(map(float, probabilities.values())) > 0.95


def test_a_users_own_head_keeps_the_contract():
    assert "keeps the contract" in run("own_head.py")


def test_the_manuals_first_program_runs(tmp_path):
    page = (EXAMPLES.parent / "docs/library.md").read_text(encoding="utf-8")
    program = page.split("```python\n")[1].split("```")[0]
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert output.startswith("Refund ZK77 [") and output.endswith("(20, 24)]\n")
