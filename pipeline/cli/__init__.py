"""The `keras-copy` command. Each command has a module here, and imports heavy things when run."""

import os
import sys

# `python -m` looks in the current folder first, where a stranger's run folder could answer the
# imports below. A checkout that is not installed needs it.
if sys.argv[:1] == ["-m"] and "pipeline.cli" in sys.orig_argv and not sys.flags.safe_path:  # noqa: SIM102
    if not os.path.samefile(os.curdir, os.path.join(os.path.dirname(__file__), "../..")):
        del sys.path[0]

import errno
import gc
import io
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module, metadata
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from keras_copy.errors import InputError
from keras_copy.hardware import ONEDNN, OP_THREADS, has_bfloat16, op_threads
from keras_copy.heads.lookup import TRUSTED
from pipeline.console import escaped

if TYPE_CHECKING:
    from pipeline.config import RunConfig

EXIT_FAILURE = 1
EXIT_MISTAKE = 2
EXIT_REFUSED = 3
_USER_SET_ONEDNN = ONEDNN in os.environ
_SAFE_PATH = "PYTHONSAFEPATH"

# "module:function", in the order of --help. The function's name is the command's.
COMMANDS: tuple[str, ...] = (
    "run:run",
    "run:prepare",
    "run:train",
    "run:export",
    "run:evaluate",
    "run:push",
    "compare:compare",
    "label:label",
    "suggest:suggest",
    "predict:predict",
    "explain:explain",
    "keywords:keywords",
    "bulk:bulk",
    "tflite:tflite",
    "bundle:bundle",
    "serve:serve",
    "query:query",
    "versions:versions",
    "versions:rollback",
    "preview:preview",
    "score:score",
    "generate:generate",
    "plot:plot",
)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and turn what a user can put right into a message and an exit status."""
    quiet_libraries()
    gc.set_threshold(100_000, 50, 100)  # Importing and tracing make millions of lasting objects.
    if isinstance(sys.stdout, io.TextIOWrapper):  # Whatever the locale, as input is read.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with _trusting_only_the_arguments():
            build_app()(args=arguments, prog_name="keras-copy")
    except InputError as error:
        _fail(str(error), EXIT_MISTAKE)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "Free some space, and run the same command again to go on."
            _fail(f"{error.strerror}. {remedy}", EXIT_FAILURE)
        if error.filename is None:
            raise
        _fail(f"{error.filename}: {error.strerror}. Check the path and its rights.", EXIT_MISTAKE)


@contextmanager
def _trusting_only_the_arguments() -> Iterator[None]:
    """Workers start as `python -m`, and would otherwise import from the current folder."""
    before = os.environ.get(_SAFE_PATH, "")
    os.environ[_SAFE_PATH] = "1"
    try:
        yield
    finally:
        os.environ[_SAFE_PATH] = before
        TRUSTED.clear()


class _Commands(TyperGroup):
    """Escapes the parser's own messages, which quote arguments such as a glob's file names."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            error.message = escaped(error.message)
            raise


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Commands,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for command in COMMANDS:
        module, function = command.split(":")
        app.command()(getattr(import_module(f"{__name__}.{module}"), function))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print("keras-copy", metadata.version("keras-copy"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Print it and end."),
    ] = False,
) -> None:
    """Train, ship and serve small text-to-text models that copy from their input."""


def quiet_libraries() -> None:
    """Through the environment, so that it holds for later imports and for child processes."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # oneDNN announces itself at any log level, and measured no faster on these small products.
    os.environ.setdefault(ONEDNN, "0")
    # Otherwise TensorFlow takes nearly all of a GPU's memory at its first use.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if os.environ["TF_CPP_MIN_LOG_LEVEL"] != "0":
        for name in ("absl", "apache_beam", "tensorflow"):
            logging.getLogger(name).addFilter(lambda record: record.levelno >= logging.ERROR)


def ready_for_training(*configs: "RunConfig") -> None:
    """Choose TensorFlow's threads and products for these, which it reads as it is imported."""
    if "tensorflow" in sys.modules:
        return
    wants_bfloat16 = any(config.train.precision != "float32" for config in configs)
    if wants_bfloat16 and has_bfloat16() and not _USER_SET_ONEDNN:
        os.environ[ONEDNN] = "1"
    if all(config.trains_small_models for config in configs):
        os.environ.setdefault(OP_THREADS, str(op_threads()))


def _fail(message: str, status: int) -> NoReturn:
    # Our own line breaks follow a sentence or a quotation, or start an item of a list. Later lines
    # are indented, so that a file's name cannot pose as a message of its own.
    lines = re.split(r"(?<=[.?:'\"])\n|\n(?=  )", message)
    print("Error:", "\n  ".join(map(escaped, lines)), file=sys.stderr)
    sys.exit(status)
