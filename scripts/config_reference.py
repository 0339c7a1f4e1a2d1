"""The tables of docs/config.md, made from the settings classes.

`python scripts/config_reference.py docs/config.md` writes them again.
"""

import json
import sys
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from pipeline.config.loading import PRESETS, preset_names
from pipeline.config.overrides import section_of
from pipeline.config.schema import RunConfig

MARKER = "<!-- What follows is written by: python scripts/config_reference.py docs/config.md -->"


def refreshed(page: str) -> str:
    """`page`, with everything after the marker made anew."""
    parts = [page.partition(MARKER)[0] + MARKER, _presets(), "## Settings", _table("", RunConfig)]
    for name in RunConfig.model_fields:
        if section := section_of(RunConfig, name):
            summary = (section.__doc__ or "").partition("\n")[0]
            parts += [f"### {name}", summary, _table(f"{name}.", section)]
    return "\n\n".join(parts) + "\n"


def _presets() -> str:
    """A preset's opening comment describes it."""
    lines = ["## Presets", "", "| Preset | What it is |", "|---|---|"]
    for name in preset_names():
        words = []
        for line in (PRESETS / f"{name}.yaml").read_text(encoding="utf-8").splitlines():
            if not line.startswith("#"):
                break
            words += line[1:].split()
        lines.append(f"| `{name}` | {' '.join(words)} |")
    return "\n".join(lines)


def _table(prefix: str, schema: type[BaseModel]) -> str:
    lines = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for name, field in schema.model_fields.items():
        if not section_of(schema, name):
            cells = f"`{prefix}{name}`", _default(field), _meaning(field)
            lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return f"`{value if isinstance(value, str) and value == value.strip() else json.dumps(value)}`"


def _meaning(field: FieldInfo) -> str:
    text = " ".join((field.description or "").split())
    if get_origin(field.annotation) is Literal:
        text += f" One of {', '.join(f'`{choice}`' for choice in get_args(field.annotation))}."
    return text


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
