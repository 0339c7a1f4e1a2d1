"""Writing a benchmark's figures into docs/results.md, between that benchmark's markers."""

import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

from keras_copy.storage.files import atomic_file

PAGE = Path(__file__).resolve().parents[1] / "docs" / "results.md"
PAPERS = PAGE.with_name("papers.md")


def write_section(name: str, markdown: str, page: Path = PAGE) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->`, or add it at the end."""
    begin, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    markdown = f"{markdown.strip()}\n\nProcessor: {processor()}."
    text = page.read_text(encoding="utf-8") if page.exists() else "# Results\n"
    if begin not in text:
        text = f"{text.rstrip()}\n\n{begin}{end}\n"
    before, _, rest = text.partition(begin)
    if end not in rest:
        raise ValueError(f"{page} has {begin} with no {end} after it. Put the marker back.")
    after = rest.partition(end)[2]
    with atomic_file(page) as scratch:
        scratch.write_text(f"{before}{begin}\n{markdown.strip()}\n{end}{after}", encoding="utf-8")


def processor() -> str:
    """A virtual machine gives only a vague name, so AMD's generation is told by its family."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    facts = {key.strip(): x.strip() for key, _, x in (line.partition(":") for line in lines)}
    generation = {"23": "Zen 1 or 2", "25": "Zen 3 or 4", "26": "Zen 5"}.get(
        facts.get("cpu family")
    )
    return facts.get("model name", platform.processor()) + f" ({generation})" * bool(generation)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
