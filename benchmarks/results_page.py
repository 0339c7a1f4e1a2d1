"""Writing a benchmark's figures into docs/results.md, between that benchmark's markers."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from keras_copy.storage.files import atomic_file

PAGE = Path(__file__).resolve().parents[1] / "docs" / "results.md"


def write_section(name: str, markdown: str, page: Path = PAGE) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->`, or add it at the end."""
    begin, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    text = page.read_text(encoding="utf-8") if page.exists() else "# Results\n"
    if begin not in text:
        text = f"{text.rstrip()}\n\n{begin}{end}\n"
    before, _, rest = text.partition(begin)
    if end not in rest:
        raise ValueError(f"{page} has {begin} with no {end} after it. Put the marker back.")
    after = rest.partition(end)[2]
    with atomic_file(page) as scratch:
        scratch.write_text(f"{before}{begin}\n{markdown.strip()}\n{end}{after}", encoding="utf-8")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
