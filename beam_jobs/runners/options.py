"""The Beam options that follow `--`: which runner they choose, and where its workers are."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.runner import PipelineRunner, create_runner

from beam_jobs.readers import storage
from keras_copy.errors import InputError

_EMBEDDED = ("direct", "switchingdirect", "fnapi")
# Beam's DirectRunner would first try to download and start a binary, and Dask's has no short name.
_RUNNERS = dict.fromkeys(_EMBEDDED, "apache_beam.runners.portability.fn_api_runner.FnApiRunner") | {
    "dask": "apache_beam.runners.dask.dask_runner.DaskRunner"
}


@dataclass(frozen=True)
class BeamOptions:
    flags: tuple[str, ...]
    given: dict[str, Any]
    """The options that the flags set, by name."""

    @property
    def name(self) -> str:
        """Of the runner, in lower case and without "Runner"."""
        return _runner_name(self.given)

    @property
    def embedded(self) -> bool:
        """Whether Beam runs the steps in this process."""
        mode = self.given.get("direct_running_mode", "in_memory")
        return self.name in _EMBEDDED and mode == "in_memory"

    @property
    def remote(self) -> bool:
        """Whether the workers have neither this package nor this machine's files.

        Dask's are set up by their owner with both. LOOPBACK workers run on this machine, and
        Prism, Flink and Spark default to them unless they are given a cluster.
        """
        if self.name in (*_EMBEDDED, "dask", "bundlebaseddirect"):
            return False
        on_this_machine = {
            "prism": True,
            "flink": self.given.get("flink_master", "[auto]") in ("[auto]", "[local]"),
            "spark": self.given.get("spark_master_url", "local").partition("[")[0] == "local",
        }
        default = "LOOPBACK" if on_this_machine.get(self.name) else "DOCKER"
        return self.given.get("environment_type", default) != "LOOPBACK"

    @property
    def storage_flags(self) -> tuple[str, ...]:
        """For workers to reach URLs by. With none, they are spared importing Beam to read them."""
        return () if self.given.keys() <= {"direct_num_workers"} else self.flags

    def check_reachable(self, *inputs: str) -> None:
        """Refuse a scratch folder or inputs that the workers could not open."""
        if not self.remote:
            return
        workers = f"The workers of {self.given['runner']} cannot see this machine's files"
        if not storage.is_remote(self.given.get("temp_location", "")):
            raise InputError(
                f"{workers}. Give the scratch folder as a URL, such as "
                "-- --temp_location=s3://BUCKET/scratch."
            )
        if path := next(itertools.filterfalse(storage.is_remote, inputs), None):
            raise InputError(f"{workers}. Copy {path} to an object store, and give its URL.")

    def create_runner(self) -> PipelineRunner:
        try:
            return create_runner(_RUNNERS.get(self.name) or self.given["runner"])
        except (ValueError, ImportError) as error:
            raise InputError(f"Beam refuses its options: {error}") from None


def use_options(flags: Sequence[str]) -> BeamOptions:
    """Check the flags as far as is possible before a job starts, and reach URLs as they say."""
    options = BeamOptions(tuple(flags), _parse(tuple(flags)))
    options.create_runner()
    storage.use_beam_options(options.storage_flags)
    return options


def _runner_name(given: dict[str, Any]) -> str:
    return given.get("runner", "direct").rpartition(".")[2].lower().removesuffix("runner")


@cache
def _parse(flags: tuple[str, ...]) -> dict[str, Any]:
    """The options that `flags` set, checked as far as that is possible before a job starts."""
    if not flags:
        return {}
    for before, flag in itertools.pairwise(["=", *flags]):
        if not flag.startswith("-") and ("=" in before or not before.startswith("-")):
            raise InputError(f"{flag!r} is not a Beam option, which would look like --name=value.")
    try:
        name = _runner_name(PipelineOptions(list(flags)).get_all_options(drop_default=True))
        if name == "dask":
            if not find_spec("distributed"):
                raise InputError("DaskRunner needs an extra: pip install 'keras-copy[dask]'.")
            import apache_beam.runners.dask.dask_runner  # noqa: F401 (it declares the options)
        given = PipelineOptions(list(flags)).get_all_options(drop_default=True)
        everything = PipelineOptions(list(flags)).get_all_options(True, retain_unknown_options=True)
    except SystemExit:  # argparse has said why
        raise InputError(f"Beam refuses its options: {' '.join(flags)}") from None
    # Other runners take options that only their job server knows.
    if name in (*_EMBEDDED, "dask") and (unknown := everything.keys() - given.keys()):
        raise InputError(f"Beam has no option --{min(unknown)}. Check what follows `--`.")
    if name == "dask" and not {"address", "scheduler_file"} & given.keys():
        raise InputError(
            "DaskRunner needs a cluster: add --dask_client_address=HOST:PORT. On one machine, "
            "leave the runner out: the default uses all cores."
        )
    # Beam's default is 1, which `drop_default` hides.
    if any(flag.startswith("--direct_num_workers") for flag in flags):
        given.setdefault("direct_num_workers", 1)
    return given
