"""The time for a sentence in Chromium, beside Python's, for each run's bundle.

    make .litert-js/.installed
    python benchmarks/browser.py --data DATA RUN [RUN ...]

Each RUN is a finished run, in a folder that is named after its data set. Keep the machine quiet.
The figures go into docs/results.md.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from data_sets import read, sources
from decoding_time import latencies
from playwright.sync_api import Browser, sync_playwright
from results_page import table, write_section

import serving

sys.path.append(str(Path(__file__).parents[1]))
from tests.bundles import page_of

ROWS = 200
TIMED = """async (texts) => {
  const model = await (await import("./model.js")).Model.load(), found = [];
  for (const text of [...texts, ...texts]) {
    const began = performance.now(), answer = await model.predict(text);
    found.push([performance.now() - began, answer.text]);
  }
  return found.slice(texts.length);
}"""


def measure(browser: Browser, run: Path, data: Path) -> list[str]:
    folder, texts = run / "bundle", sources(read(data / run.name, "test"))[:ROWS]
    if not folder.exists():
        subprocess.run(["keras-copy", "bundle", str(run), f"--out={folder}"], check=True)
    with page_of(browser, folder) as page:
        times, outputs = zip(*page.evaluate(TIMED, texts), strict=True)
    model = serving.load(folder / "model.tflite")
    same = statistics.mean(p.text == x for p, x in zip(model.predict(texts), outputs, strict=True))
    figures = statistics.median(times), *latencies([model], texts), 100 * same
    return [f"`{run.name}`", model.about["task_name"], *map("{:.1f}".format, figures)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("runs", type=Path, nargs="+")
    options = parser.parse_args()
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        rows = [measure(chromium, run, options.data) for run in options.runs]
    header = ["Test set", "Task", "Chromium, ms", "Python, ms", "Same text, %"]
    write_section("browser", markdown := table(header, rows))
    print(markdown)
