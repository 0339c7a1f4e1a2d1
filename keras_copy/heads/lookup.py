"""Which user's head a stored config or model may name. Nothing here imports what it looks at.

Importing a module runs it, and a stored name may come from anyone. See SECURITY.md.
"""

import ast
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path

import keras_copy
from keras_copy.errors import InputError

TRUSTED: set[str] = set()
"""The modules that the user has named, which may be imported from anywhere."""

_SIGNS_OF_A_MODEL = ("stages/lock", "stages/prepare.json", "stages/train.json", "saved_model.pb")


def check_stored_head(mechanism: str, folders: Sequence[str] = ()) -> None:
    """Refuse a `module:Class` that is not safe to import from `sys.path` or else `folders`."""
    module, own, name = mechanism.partition(":")
    if not own or module in sys.modules:
        return
    files = module_files(module, folders)
    if not files:
        raise InputError(
            f"model.mechanism={mechanism!r}: there is no module {module}. "
            "Run the command in the folder that holds it, or add that folder to PYTHONPATH."
        )
    if module in TRUSTED:
        return
    if folder := next(filter(None, map(_model_folder_around, files)), None):
        reason = f"it lies in the run or model folder {folder}"
    elif not _is_head(f"{module}.{name}", folders, set()):
        reason = f"{files[-1]} does not declare {name} as a subclass of keras_copy.CopyHead"
    else:
        return
    raise InputError(
        f"The module of the mechanism {mechanism} was not imported, because {reason}. Importing "
        f"runs its code. If you have read it and trust it, add --set model.mechanism={mechanism} "
        f"to the command, or import {module} first in your own program."
    )


def module_files(module: str, folders: Sequence[str] = ()) -> list[Path]:
    """The files that importing `module` would run, its packages' first. Empty if it is absent."""
    first, *rest = parts = module.split(".")
    if not all(parts):
        return []
    spec = PathFinder.find_spec(first, [*sys.path, *folders])
    if spec is None and first != "__main__":
        spec = importlib.util.find_spec(first)  # An editable install has a finder of its own.
    specs = [spec]
    for part in rest:  # `find_spec` of a dotted name would import the packages.
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
        specs.append(spec)
    if spec is None or not spec.has_location:
        return []
    return [Path(found.origin) for found in specs if found and found.origin]


def _model_folder_around(file: Path) -> Path | None:
    """A link counts both where it lies and where it leads."""
    places = (Path(os.path.abspath(file)), file.parent.resolve() / file.name, file.resolve())
    for folder in dict.fromkeys(parent for place in places for parent in place.parents):
        numbered = [*folder.glob("[0-9]*"), *folder.glob("serving/[0-9]*")]
        versions = [path / "saved_model.pb" for path in numbered if path.name.isdigit()]
        if any(map(os.path.exists, [*versions, *map(folder.joinpath, _SIGNS_OF_A_MODEL)])):
            return folder
    return None


def _is_head(dotted: str, folders: Sequence[str], seen: set[str]) -> bool:
    """Whether the source, followed through base classes and imports, leads to `CopyHead`."""
    module, _, name = dotted.rpartition(".")
    if module == "keras_copy":  # whose names are imported when first used
        module = f"keras_copy.{keras_copy._MODULES.get(name)}"
    if (module, name) == ("keras_copy.heads.base", "CopyHead"):
        return True
    files = module_files(module, folders)
    if not files or dotted in seen:
        return False
    seen.add(dotted)
    try:
        nodes = list(ast.walk(ast.parse(files[-1].read_bytes())))
    except (SyntaxError, ValueError):
        return False
    package = module.split(".") if files[-1].stem == "__init__" else module.split(".")[:-1]
    imported: dict[str, str] = {}
    starred: list[str] = []
    for node in nodes:
        if isinstance(node, ast.Import):
            imported |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else []
            source = ".".join(filter(None, [*above, node.module]))
            imported |= {x.asname or x.name: f"{source}.{x.name}" for x in node.names}
            starred += [source for alias in node.names if alias.name == "*"]

    def meanings(written: str) -> list[str]:
        first, dot, rest = written.partition(".")
        if first in imported or dot:
            return [imported.get(first, first) + dot + rest]
        return [f"{place}.{written}" for place in (module, *starred)]

    classes = [node for node in nodes if isinstance(node, ast.ClassDef) and node.name == name]
    if classes:
        leads = [lead for x in classes for base in x.bases for lead in meanings(ast.unparse(base))]
    else:
        leads = meanings(name)
    return any(_is_head(lead, folders, seen) for lead in leads)
