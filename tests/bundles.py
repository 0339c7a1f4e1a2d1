"""Opening a bundle in a browser, on loopback, and holding its JavaScript to its Python."""

import json
import random
import runpy
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

PACKAGES = Path(__file__).parents[1] / ".litert-js/node_modules"
ODD = [
    "🙂",
    "👩\u200d👧 ",
    "𠮷祥",
    "请联系鲲鹏。",
    "e\u0301",
    "\t",
    "\r\n",
    '"',
    "\\",
    "\0",
    "<b>",
    ". ",
]
PREDICT = """async (texts) => {
  const model = await (await import("./model.js")).Model.load(), found = [];
  for (const text of texts) found.push(await model.predict(text));
  return JSON.stringify(found);
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def page_of(browser, folder, local=True):
    """The loaded page. Without a `local` runtime, the CDN is played by the files of one."""
    if not PACKAGES.is_dir():
        pytest.skip("needs npm on PATH, with which `make test` installs LiteRT.js")
    (folder / "node_modules").unlink(missing_ok=True)
    if local:
        (folder / "node_modules").symlink_to(PACKAGES)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    page, faults = browser.new_page(viewport={"width": 340, "height": 640}), []

    def from_the_cdn(route):
        faults.extend([route.request.url] * local)
        file = route.request.url.partition("/npm/")[2].replace("@2.5.3", "")
        route.fulfill(path=PACKAGES / file, headers={"Access-Control-Allow-Origin": "*"})

    page.route(lambda url: not url.startswith("http://127.0.0.1:"), from_the_cdn)
    for kind in ("dialog", "pageerror"):
        page.on(kind, lambda event: faults.append(event))
    try:
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        page.wait_for_function(
            "!document.querySelector('#status').textContent.startsWith('Loading')"
        )
        yield page
    finally:
        page.close()
        server.shutdown()
        server.server_close()
    assert faults == []


def typed(page, text):
    """What the page shows for `text`, which must fit a phone and must not leave the page."""
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.fill("textarea", "")
    page.wait_for_selector("#status:text('Ready')")
    page.keyboard.insert_text(text)
    page.wait_for_selector("#status:text('ms')")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert not requests and not page.locator("#answer img, #answer b").count()
    return page.locator("#answer")


def inputs_like(sources):
    """100 texts: some of the `sources`, they with odd characters, and long ones."""
    draw = random.Random(0)

    def spoiled(text):
        at = draw.choice([0, *(i + 1 for i, x in enumerate(text) if x == " ")])
        return text[:at] + draw.choice(ODD) + " " + text[at:]

    texts = draw.choices(sources, k=30) + [spoiled(x) for x in draw.choices(sources, k=64)]
    long = [joint.join(draw.choices(texts, k=12)) for joint in (" ", "\n", ". ", "。")]
    return [*texts, *long, "", "🙂" * 900]


def assert_same_answers(page, folder, texts):
    """Returns Python's."""
    model = runpy.run_path(str(folder / "model.py"))["Model"](folder)
    expected = [model.predict(text) for text in texts]
    found = json.loads(page.evaluate(PREDICT, texts))
    for text, ours, theirs in zip(texts, found, expected, strict=True):
        assert ours == _in_javascript(theirs, text), text
    return expected


def _in_javascript(value, text, key=None):
    if isinstance(value, dict):
        return {name: _in_javascript(x, text, name) for name, x in value.items()}
    if key == "span" and value:
        return [len(text[:at].encode("utf-16-le")) // 2 for at in value]
    if isinstance(value, list):
        return [_in_javascript(x, text) for x in value]
    # The two runtimes round 8-bit products differently.
    return pytest.approx(value, abs=0.06, rel=0.06) if isinstance(value, float) else value
