"""A wheel of the running keras-copy, for Beam to install on remote workers.

It is packed from the imported files, because an installed copy has no project to build from,
and the workers must unpickle exactly this code.
"""

from importlib import metadata, util
from pathlib import Path

from wheel.wheelfile import WheelFile

_PACKAGES = ("keras_copy", "beam_jobs", "serving", "pipeline")
_WHEEL = "Wheel-Version: 1.0\nGenerator: keras-copy\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build_wheel(folder: Path) -> Path:
    """Write the wheel into `folder`, and return its path."""
    distribution = metadata.distribution("keras-copy")
    name = f"keras_copy-{distribution.version}"
    path = folder / f"{name}-py3-none-any.whl"
    with WheelFile(path, "w") as wheel:
        for package in _PACKAGES:
            spec = util.find_spec(package)
            assert spec and spec.origin
            root = Path(spec.origin).parent
            for file in sorted(root.rglob("*")):
                if file.is_file() and "__pycache__" not in file.parts:
                    wheel.writestr(file.relative_to(root.parent).as_posix(), file.read_bytes())
        # It lists the dependencies, which Beam's workers then install too.
        about = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO")
        wheel.writestr(f"{name}.dist-info/METADATA", str(about))
        wheel.writestr(f"{name}.dist-info/WHEEL", _WHEEL)
    return path
