"""What prepare found in the data."""

from collections import Counter
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from beam_jobs.prepare.stored_rows import read_split
from keras_copy.storage import migrations
from keras_copy.storage.files import PathLike, read_json, write_json
from keras_copy.text.vocabulary.targets import TargetKind, target_kind

FORMAT_VERSION = 1
"""Of the whole folder: the report speaks for the rejects and the raw rows too."""


class SplitCounts(BaseModel):
    """Rows of one split. `read` is always `written + rejected`."""

    read: int = 0
    written: int = 0
    rejected: int = 0


class Lengths(BaseModel):
    """Tokens in one side of the training pairs, after truncation."""

    median: int
    p95: int
    longest: int
    truncated: float

    @classmethod
    def of(cls, histogram: Counter[int], truncated: int) -> Self:
        median, p95 = np.quantile(
            list(histogram), [0.5, 0.95], weights=list(histogram.values()), method="inverted_cdf"
        )
        share = truncated / histogram.total()
        return cls(median=median, p95=p95, longest=max(histogram), truncated=share)

    def __str__(self) -> str:
        return (
            f"median {self.median}, 95% within {self.p95}, longest {self.longest}; "
            f"{self.truncated:.1%} truncated"
        )


class PrepareReport(BaseModel):
    """Shares are from 0 to 1, and of the training pairs unless they say otherwise."""

    target_kind: TargetKind
    splits: dict[str, SplitCounts]
    dev_split_off: bool
    """Whether the dev rows were taken from the training files."""
    rejects: dict[str, int]
    """Rows by reason."""
    unwritable: dict[str, int] = {}
    """Pairs that the model cannot write, and so does not train on, by reason."""
    pairs: int
    shards: int
    vocabulary_size: int
    source: Lengths
    target: Lengths
    source_oov: float
    target_oov: float
    """Target tokens that cannot be generated."""
    copyable: float
    """Target tokens that the source has."""
    reachable: dict[str, float]
    """Whole targets that can be made by `copy`, by `generate`, and by `both`, with no word
    spelled out."""
    exact: float | None = None
    """Targets that can be written character for character. None unless that is tracked."""
    duplicates: float
    """Pairs that repeat another."""
    contradictions: int = 0
    """Sources to which rows of the training files give different targets."""
    unchanged: float
    """Pairs whose target is their source."""
    structured: float = 0
    """Pairs whose target ends in a closing bracket, as JSON, calls and markup do."""
    unused_targets: float
    """Rows with further targets that are not trained on."""
    overlap: dict[str, float]
    """Rows of dev and of test that are left out, since their sources are trained on."""
    extras: dict[str, int] = {}
    """Further records, by their kind."""
    unlabelled: int = 0
    unlabelled_left_out: dict[str, int] = {}
    """Sources by reason."""

    @property
    def total(self) -> SplitCounts:
        counts = [split.model_dump() for split in self.splits.values()]
        return SplitCounts(**{key: sum(c[key] for c in counts) for key in SplitCounts.model_fields})

    def save(self, folder: PathLike) -> None:
        write_json(Path(folder, "report.json"), self.model_dump(), FORMAT_VERSION)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        def kind_of_dev() -> TargetKind:
            return target_kind([(row.source, row.targets[0]) for row in read_split(folder, "dev")])

        stored = read_json(Path(folder, "report.json"), FORMAT_VERSION)
        return cls(**migrations.prepare_report(stored, kind_of_dev))
