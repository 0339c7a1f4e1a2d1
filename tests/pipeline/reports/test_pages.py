"""Both pages in a real browser, from scripted outputs."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

from beam_jobs.readers import Row
from pipeline.config import load_config
from pipeline.evaluation.changes import Change
from pipeline.evaluation.declining import quality_by_share
from pipeline.evaluation.expecting import Expectation
from pipeline.evaluation.must_pass import Failure
from pipeline.reports.data_checks import DataChecks
from pipeline.reports.examples import Example, error_groups
from pipeline.reports.explanation import explain_one, write_explanation
from pipeline.reports.run_report import Parts, write_report
from pipeline.tasks.free_text import FreeText
from serving.runtime.prediction import read_provenance

MARKUP = "<img/src=x/onerror=alert(1)></p><script>alert(1)</script>"
LONG = " ".join(f"word{i}" for i in range(398)) + " " + "x" * 300 + " 终点"
SOURCES = ["👩‍👩‍👧 请联系 鲲鹏", f"see {MARKUP}", LONG]
TASK = FreeText("free")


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
        return [(f"Say {source.split()[-1]}", -0.5), (MARKUP, -2.0)]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    similar = [Row(MARKUP, (MARKUP,), None, MARKUP, 1)]
    own = {"similar": similar, "expected": Expectation(MARKUP, MARKUP, [MARKUP])}
    explained = [explain_one(Scripted(), source, True)._replace(**own) for source in SOURCES]
    write_explanation(folder / "explain.html", explained, TASK.changes)
    outputs = map(read_provenance, Scripted().run("", SOURCES))
    examples = [
        Example(s, MARKUP, output, 50, MARKUP) for s, output in zip(SOURCES, outputs, strict=True)
    ]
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
        "metric": "rougeL",
        "shown": ["rougeL", "invented_numbers"],
        "verdict": ["A sentence of the verdict, which is about as long as this one is. " * 5],
        "must_pass": {"failed": [dict.fromkeys(Failure._fields, MARKUP)]},
        "earlier": {"name": "served version 7", "fixed": 0, "broken": 1},
    }
    config, checks = load_config({"data": {"train": MARKUP}}), DataChecks([("a", "b")], [MARKUP])
    errors = error_groups(examples, 10, lambda sources: [similar] * len(sources))
    parts = Parts(checks, TASK.report_part(examples), errors, [], [Change(*[MARKUP] * 4, "broken")])
    write_report(folder / "report.html", config, parts, training, metrics)
    return folder


@pytest.fixture
def open_page(browser, pages):
    """Fails the test if the page asks for another file, opens a dialog or logs an error."""
    context, events = browser.new_context(offline=True), []

    def open_page(name, width=1200, unfolded=True):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 700})
        page.on("request", lambda request: request.url.endswith(name) or events.append(request))
        for kind in ("dialog", "console", "pageerror"):
            page.on(kind, lambda event: events.append(event))
        page.goto((pages / name).as_uri())
        if unfolded:
            page.evaluate(
                "for (const part of document.querySelectorAll('details')) part.open = true"
            )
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


def test_the_report_is_one_screen_until_it_is_unfolded(open_page):
    page = open_page("report.html", 1000, unfolded=False)
    assert page.evaluate("document.documentElement.scrollHeight") <= 1000
    assert page.locator("h2").all_text_contents() == ["Errors", "Scores"]


def test_rare_kinds_of_errors_share_a_group():
    kinds = [*"aaabbcdefgh", None]
    examples = [Example("", "", None, 0, kind) for kind in kinds]
    groups = error_groups(examples, 2, lambda sources: [[]] * len(sources))
    assert [(x.kind, x.rows, len(x.shown)) for x in groups] == [
        ("a", 3, 2), ("b", 2, 2), *((kind, 1, 1) for kind in "cde"), ("of rarer kinds", 3, 2)
    ]  # fmt: skip
