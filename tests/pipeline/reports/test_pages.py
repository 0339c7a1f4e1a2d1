"""Both pages in a real browser, from scripted outputs."""

import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from pipeline.config import load_config
from pipeline.evaluation.declining import quality_by_share
from pipeline.reports.data_checks import DataChecks
from pipeline.reports.explanation import write_explanation
from pipeline.reports.run_report import Example, Parts, write_report
from pipeline.tasks.free_text import FreeText
from serving.runtime.prediction import read_provenance

MARKUP = "<img/src=x/onerror=alert(1)></p><script>alert(1)</script>"
LONG = " ".join(f"word{i}" for i in range(398)) + " " + "x" * 300 + " 终点"
SOURCES = ["👩‍👩‍👧 请联系 鲲鹏", f"see {MARKUP}", LONG]
TASK = FreeText("free")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


class Scripted:
    """Writes "Say" and then copies the last word of the source."""

    engine = SimpleNamespace(signatures=["attention", "alternatives"])

    def run(self, signature, sources):
        for source in sources:
            begins, ends = zip(*(word.span() for word in re.finditer(r"\S+", source)), strict=True)
            shares = np.zeros((2, len(begins)))
            shares[0, 0], shares[:, -1] = 0.75, (0.25, 1)
            last = source[begins[-1] :]
            yield {
                **{"text": f"Say {last}", "score": -0.5, "truncated": False, "count": 2},
                **{"tokens": ["Say", last], "copied": [0.0, 0.9]},
                **{"begin": [-1, begins[-1]], "end": [-1, ends[-1]]},
                **{"source_count": len(begins), "source_begin": begins, "source_end": ends},
                **{"attention": shares, "pointing": shares},
            }

    def alternatives(self, source):
        return [("the best", -0.5), (MARKUP, -2.0)]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    write_explanation(folder / "explain.html", Scripted(), SOURCES, TASK.changes)
    outputs = map(read_provenance, Scripted().run("", SOURCES))
    examples = [Example(s, MARKUP, output, 50) for s, output in zip(SOURCES, outputs, strict=True)]
    history = [{"step": step, "loss": 9 / step, "dev_loss": 10 / step} for step in (1, 2, 3)]
    training = {"parameters": 9, "steps": 3, "seconds": 1, "best_step": 3, "history": history}
    metrics = {
        "rows": {"dev": 3},
        "dev": {"rougeL": 50, "invented_numbers": 0},
        "baselines": {"dev": {"lead 3": {"rougeL": 10}}},
        "targets": {"dev": {"invented_numbers": 5}},
        "served": {"version": 7, "dev": {"rougeL": 40}},
        "declining": quality_by_share([-1, -2, -3], np.array([90, 60, 0])),
        "blessed": True,
        "checks": [],
        "intervals": {},
        "next_steps": [],
        "confidence": {"rows": 0, "right": 0},
        "warning": None,
        "labels": None,
    }
    config, checks = load_config({"data": {"train": MARKUP}}), DataChecks([("a", "b")], [MARKUP])
    parts = Parts(checks, TASK.report_part(examples))
    write_report(folder / "report.html", config, parts, training, metrics, "rougeL", examples)
    return folder


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def open_page(browser, pages):
    """Fails the test if the page asks for another file, opens a dialog or logs an error."""
    context, events = browser.new_context(offline=True), []

    def open_page(name, width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 700})
        page.on("request", lambda request: request.url.endswith(name) or events.append(request))
        for kind in ("dialog", "console", "pageerror"):
            page.on(kind, lambda event: events.append(event))
        page.goto((pages / name).as_uri())
        return page

    yield open_page
    context.close()
    assert events == []


@pytest.mark.parametrize("name", ["explain.html", "report.html"])
@pytest.mark.parametrize("width", [340, 1200])
def test_text_stays_text_and_fits_the_screen(open_page, name, width):
    page = open_page(name, width)
    assert page.locator(".source").all_text_contents() == SOURCES
    assert page.locator(".output").nth(1).text_content() == f"Say {MARKUP}"
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    source, output = (page.locator(part).first.bounding_box() for part in (".source", ".output"))
    assert (source["y"] == output["y"]) == (width > 1000)


@pytest.mark.parametrize("name", ["explain.html", "report.html"])
def test_a_word_lights_its_source_on_hover_and_on_focus(open_page, name):
    page = open_page(name, 340)
    generated, copied = page.locator(".output").first.locator("span").all()
    shade = "word => getComputedStyle(word).backgroundColor"
    assert copied.evaluate(shade) != generated.evaluate(shade)
    copied.hover()
    assert page.locator(".source .lit").all_text_contents() == ["鲲鹏"]
    generated.hover()
    assert page.locator(".source .lit").count() == 0
    page.mouse.move(0, 0)
    page.locator(".output").last.locator("span").first.focus()
    page.keyboard.press("Tab")
    lit, box = (page.locator(part).last for part in (".source .lit", ".source"))
    assert lit.text_content() == "终点"
    assert 0 <= lit.bounding_box()["y"] - box.bounding_box()["y"] < box.bounding_box()["height"]


def test_the_map_has_each_source_token_with_its_coverage(open_page):
    page = open_page("explain.html")
    first = page.locator(".map").first
    assert first.locator("em[style]").all_text_contents() == ["0.75", "0.00", "1.25"]
    assert page.locator(".map").last.locator("b[title]").count() == 400
    assert page.locator(".beams dd").all_text_contents() == [MARKUP] * 3


def test_the_report_sets_the_model_beside_the_others(open_page):
    text = open_page("report.html").inner_text("main")
    assert "tokens, which are lower-cased: one character" in text
    for expected in (
        "served version 7",
        "lead 3",
        "the targets",
        "100% answered",
        "-3\t100%\t50.0",
    ):
        assert expected in text
