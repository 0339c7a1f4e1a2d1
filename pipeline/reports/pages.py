"""Rendering a template to a file, with everything that is put into it escaped."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from keras_copy.storage.files import atomic_file
from pipeline.reports.marking import diff_pieces, output_pieces, source_pieces

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_SCRIPT = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
_TEMPLATES.globals.update(
    diff_pieces=diff_pieces,
    output_pieces=output_pieces,
    source_pieces=source_pieces,
    script=Markup(_SCRIPT),
    # The page's policy lets this script run, and no other.
    script_digest=base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode(),
)


def write_page(path: Path, template: str, **values: Any) -> None:
    page = _TEMPLATES.get_template(template).render(values)
    with atomic_file(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")
