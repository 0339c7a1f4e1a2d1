"""`keras-copy bundle`: from a model to all that an app needs."""

import shlex
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from keras_copy.errors import InputError
from keras_copy.storage.files import local_path
from pipeline.cli.inputs import Source
from pipeline.cli.models import ModelCall, ModelFolder
from pipeline.cli.output import one_line
from pipeline.cli.tflite import Quantize, print_figures, refusing_spoiled
from pipeline.console import native_logs_hidden

_MOST_CASES = 200


def bundle(
    folder: ModelFolder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    input: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Inputs that may be published, for cases.json and the page."
        ),
    ] = None,
    source: Source = None,
    quantize: Annotated[Quantize, typer.Option(help="How weights are stored.")] = "int8",
) -> None:
    """Write what an app needs: the TFLite file, code to call it, a page to try it, and a card."""
    local_path(out, "--out")
    call = ModelCall(folder, source)
    call.require_text("A bundle's code and page take text. Use `keras-copy tflite` for its file.")
    if not call.path.is_dir():
        raise InputError(f"{folder} is converted already. Give its run folder or SavedModel.")

    from pipeline.bundle.writing import FILES, LITERT_JS, check_folder, write_bundle

    check_folder(out)
    call.tell_of_a_newer_model()
    given = list(islice(call.read(None, input), _MOST_CASES)) if input else []
    with native_logs_hidden(), refusing_spoiled(quantize):
        figures = write_bundle(folder, out, quantize, given)
    print_figures(out / FILES[0], figures)
    quoted = one_line(shlex.quote(str(out.absolute())))
    print(
        f"\nWrote {', '.join(FILES)}. To try the page, run this and open http://127.0.0.1:8000",
        f"  python3 -m http.server --bind 127.0.0.1 --directory {quoted} 8000",
        "It takes its runtime from a CDN. To keep that beside it:",
        f"  npm install --prefix {quoted} @litertjs/core@{LITERT_JS}",
        sep="\n",
    )
