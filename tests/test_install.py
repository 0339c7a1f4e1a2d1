"""The distribution, installed outside the checkout, and the check of the system before it."""

import runpy
import shutil
import site
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PACKAGES = ["keras_copy", "beam_jobs", "serving", "pipeline"]


def call(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(root):
    paths = (path for package in PACKAGES for path in (root / package).rglob("*"))
    return {p.relative_to(root) for p in paths if p.is_file() and "__pycache__" not in p.parts}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy as a repository of its own, since building leaves files behind."""
    folder = tmp_path_factory.mktemp("project")
    for name in [*files_in(ROOT), "pyproject.toml", "README.md", "LICENSE"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "All"]):
        call("git", *command, cwd=folder)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_has_every_file_and_a_working_command(project, tmp_path, origin):
    source = f"git+{project.as_uri()}"
    if origin == "wheel":
        call(
            sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, cwd=project
        )
        (source,) = tmp_path.glob("*.whl")
    venv.create(tmp_path / "venv", symlinks=True)
    (packages,) = tmp_path.glob("venv/lib/python*/site-packages")
    # A plain path lends the dependencies, and does not run the hook of an editable install.
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    flags = [
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--no-compile",
        "--ignore-installed",
    ]
    call("venv/bin/python", "-m", "pip", "install", *flags, source, cwd=tmp_path)
    assert files_in(packages) == files_in(project)

    (tmp_path / "pipeline.py").write_text("raise SystemExit('a file of the user was imported')")
    command = "venv/bin/keras-copy"
    call(command, "generate", "messages", "--count", "3", "--out", "a.jsonl", cwd=tmp_path)
    assert len(call(command, "preview", "a.jsonl", "--json", cwd=tmp_path).splitlines()) == 3


def test_every_dependency_has_a_pin_that_fits_it():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = dict(line.split()[0].split("==") for line in lines if not line.startswith("#"))
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    for text in config["project"]["dependencies"] + config["dependency-groups"]["dev"]:
        assert pins[Requirement(text).name] in Requirement(text).specifier, "Run `make pins`."


@pytest.mark.parametrize(
    ("system", "remedy"),
    [
        (((3, 11), "Linux", "x86_64", (2, 36)), None),
        (((3, 13), "Darwin", "arm64", (15, 1)), None),
        (((3, 10), "Linux", "x86_64", (2, 36)), "Install Python 3.11"),
        (((3, 14), "Linux", "x86_64", (2, 36)), "Install Python 3.11"),
        (((3, 12), "Linux", "x86_64", ()), "glibc 2.28"),
        (((3, 12), "Darwin", "x86_64", (14, 0)), "Apple silicon"),
        (((3, 12), "Windows", "AMD64", ()), "WSL 2"),
    ],
)
def test_an_unsupported_system_is_refused_with_a_remedy(system, remedy):
    problem = runpy.run_path(str(ROOT / "scripts/check_system.py"))["problem"](*system)
    assert remedy in problem if remedy else problem is None
