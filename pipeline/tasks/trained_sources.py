"""Which sources a run's models were trained on, so that none of them judges a later model.

They stay in the run folder: a served version holds nothing by which to test for a training row.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from beam_jobs.prepare.known_sources import FILE, KnownSources
from beam_jobs.prepare.stored_rows import read_split
from beam_jobs.readers import Row, read_pairs
from keras_copy.data.splits import source_key
from keras_copy.errors import InputError
from pipeline.config import load_config, read_config_file
from pipeline.console import say
from pipeline.exported_model import ExportedModel

_FOLDER = "trained-on"


def note_sources(run: Path, records: Path, weights: str) -> None:
    """`weights` is the digest of the model that was trained on the `records`."""
    if (records / FILE).exists():
        (run / _FOLDER).mkdir(exist_ok=True)
        shutil.copyfile(records / FILE, run / _FOLDER / f"{weights}.npy")


def sources_of(model: ExportedModel) -> KnownSources:
    for run in model.folder.absolute().parents[:2]:
        if (noted := run / _FOLDER / f"{model.metadata.get('weights')}.npy").exists():
            return KnownSources.load(noted)
        with suppress(InputError):
            return _from_files(run)
    say(
        f"prepare: {model.folder} is apart from its run folder or its data, so the rows that it "
        "was trained on are unknown. Keep them out of dev and test, where they would flatter it."
    )
    return KnownSources()


def _from_files(run: Path) -> KnownSources:
    """A run that noted none was trained on its files, less the rows that it split off."""
    config = load_config(read_config_file(run / "config.yaml") | {"init_from": None})
    dev = [] if config.data.dev else read_split(run / "records", "dev")
    held_out = {source_key(row.source) for row in dev}
    rows = (row for row in read_pairs(config.data.train, config.read) if isinstance(row, Row))
    return KnownSources({source_key(row.source) for row in rows} - held_out)
