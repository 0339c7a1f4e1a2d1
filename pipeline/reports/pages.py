"""Rendering a template to a file, with everything that is put into it escaped."""

from pathlib import Path
from typing import Any

import jinja2

from keras_copy.artifacts import atomic_file

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(path: Path, template: str, **values: Any) -> None:
    page = _TEMPLATES.get_template(template).render(values)
    with atomic_file(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")
