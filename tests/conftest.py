"""What all tests share: the option --data, and the rule that nothing is skipped in CI."""

import os
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # as the command line does
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")  # The tests' own processes fill the cores.


def pytest_addoption(parser):
    parser.addoption(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="real data sets; without it, the tests that need them are deselected",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--data") is None:
        config.hook.pytest_deselected(items=[i for i in items if "data_folder" in i.fixturenames])
        items[:] = [item for item in items if "data_folder" not in item.fixturenames]


@pytest.fixture(scope="session")
def data_folder(request):
    folder = request.config.getoption("--data").resolve()
    assert folder.is_dir(), f"--data={folder} is not a folder"
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def _fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped when CI=true. {report.longrepr[-1]}"
    return report
