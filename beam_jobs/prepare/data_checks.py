"""What prepare found, the advice that follows, and the rows kept for evaluation."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from beam_jobs.readers import Row
from keras_copy.artifacts import PathLike, read_json, write_json
from keras_copy.editing.habits import Habits

FORMAT_VERSION = 1
"""Of the whole folder: the report speaks for the rejects and the raw rows too."""
EXAMPLES = "examples"
"""The split that holds some training rows, to show a teacher."""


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

    mechanism: str
    splits: dict[str, SplitCounts]
    dev_split_off: bool
    """Whether the dev rows were taken from the training files."""
    rejects: dict[str, int]
    """Rows by reason."""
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
    unchanged: float
    """Pairs whose target is their source."""
    structured: float = 0
    """Pairs whose target ends in a closing bracket, as JSON, calls and markup do."""
    unused_targets: float
    """Rows with further targets that are not trained on."""
    overlap: dict[str, float]
    """Rows of dev and of test whose source is in the training data too."""
    target_kind: str | None = None
    """What `keras_copy.data.target_kinds` makes of the dev rows."""
    habits: Habits | None = None
    """None unless the records are for an editing model."""
    extras: dict[str, int] = {}
    """Further records, by their kind: see `extras`."""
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
        return cls(**read_json(Path(folder, "report.json"), FORMAT_VERSION))

    def reachable_by(self, mechanism: str) -> float:
        """The share of training targets that a mechanism can produce at all."""
        return self.reachable[{"pointer": "copy", "none": "generate"}.get(mechanism, "both")]

    def rows(self, mechanism: str | None = None) -> list[tuple[str, str]]:
        """Labels and formatted values."""
        mechanism, total = mechanism or self.mechanism, self.total
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.rejects.items())
        written = ", ".join(f"{split.written:,} {name}" for name, split in self.splits.items())
        made = self.extras.get("made")
        return [
            ("Rows read", f"{total.read:,}"),
            ("Rows written", written + (" (dev split off train)" if self.dev_split_off else "")),
            ("Rows rejected", f"{total.rejected:,}" + (f" ({reasons})" if reasons else "")),
            ("Training pairs", f"{self.pairs:,}, of which {self.duplicates:.1%} are duplicates"),
            ("Source tokens", str(self.source)),
            ("Target tokens", str(self.target)),
            ("Vocabulary", f"{self.vocabulary_size:,} words"),
            ("OOV tokens", f"{self.source_oov:.1%} of sources, {self.target_oov:.1%} of targets"),
            ("Copyable", f"{self.copyable:.1%} of target tokens"),
            ("Reachable", self._reach(mechanism)),
            ("Also in train", ", ".join(f"{x:.1%} of {n}" for n, x in self.overlap.items())),
            *([("Editing", str(self.habits))] if self.habits else []),
            *([("Made pairs", f"{made:,}, by swapping spans")] if made else []),
            *([("Unlabelled", self.describe_unlabelled())] if self.unlabelled else []),
        ]

    def describe_unlabelled(self) -> str:
        left_out = ", ".join(f"{n:,} {reason}" for reason, n in self.unlabelled_left_out.items())
        return f"{self.unlabelled:,} sources are used" + f"; left out: {left_out}" * bool(left_out)

    def advice(self, mechanism: str | None = None) -> list[str]:
        """A sentence or two for each figure that is extreme."""
        mechanism = mechanism or self.mechanism
        reachable = self.reachable_by(mechanism)
        reach_remedy = {
            "pointer": "It only copies: choose --mechanism pointer-generator.",
            "none": "It cannot copy: choose --mechanism pointer-generator.",
        }.get(mechanism, "Add data, raise vocabulary.target_size or lower vocabulary.min_rows.")
        manner = "without spelling words out" if self._spells(mechanism) else "in full"
        checks = [
            (
                self.total.rejected > 0,
                f"{self.total.rejected:,} of {self.total.read:,} rows were rejected. "
                "records/rejects.jsonl has each with its reason.",
            ),
            (
                self.pairs < 500 and not self.unlabelled,
                f"There are only {self.pairs:,} training pairs. A model can learn a simple copying "
                "pattern from them, but little wording. If you have sources with no targets, give "
                "them with --unlabelled.",
            ),
            (
                self.splits["dev"].written < 50,
                f"The dev set has {self.splits['dev'].written} rows, so its scores are rough.",
            ),
            (
                self.source.truncated > 0.1,
                f"{self.source.truncated:.0%} of sources are truncated. Raise "
                "text.max_source_tokens, or set text.keep to the side that matters.",
            ),
            (
                self.target.truncated > 0.05,
                f"{self.target.truncated:.0%} of targets are truncated, so the model will not "
                "learn to finish them. Raise text.max_target_tokens.",
            ),
            (
                self._looks_swapped(),
                f"Targets are far longer than sources (median {self.target.median} tokens against "
                f"{self.source.median}). Check that --source and --target are not swapped.",
            ),
            (
                self.duplicates > 0.1,
                f"{self.duplicates:.0%} of training pairs are duplicates. They are kept and weigh "
                "more: remove them unless that is meant.",
            ),
            (
                self.unchanged > 0.9,
                f"{self.unchanged:.0%} of targets equal their source. Check --source and --target.",
            ),
            (
                self.target_kind == "edits" and not self.habits and mechanism != "none",
                "The targets are mostly their sources. With --preset edit, text that needs no "
                "change comes back untouched, input can have any length, and edits are listed.",
            ),
            (
                self.habits is not None and self.target.median < self.source.median / 2,
                "The targets are less than half as long as their sources, which is more than "
                "editing. Unless each sentence can be rewritten alone, leave out --preset edit.",
            ),
            (
                self.unused_targets > 0.1,
                f"{self.unused_targets:.0%} of training rows have several targets, and only the "
                "first is trained on. To train on each column, repeat --target. If a list holds "
                "the sentences of one target, add --set read.join_targets=true.",
            ),
            *(
                (
                    share > 0.05,
                    f"{share:.0%} of {name} sources are also in the training data, so {name} "
                    "scores will flatter the model. Remove them from one side.",
                )
                for name, share in self.overlap.items()
            ),
            (
                self.source_oov > 0.3,
                f"{self.source_oov:.0%} of source tokens are unknown words. The model can copy "
                "them but not tell them apart: add data, or raise vocabulary.size.",
            ),
            (
                self.copyable < 0.05 and mechanism != "none",
                f"Only {self.copyable:.0%} of target tokens are in their source, so copying will "
                "help little. Check that the rows are aligned; for translation, add a dictionary.",
            ),
            (
                reachable < (0.8 if mechanism == "pointer" else 0.5),
                f"The mechanism {mechanism} can produce only {reachable:.0%} of the training "
                f"targets {manner}. {reach_remedy}",
            ),
        ]
        return [text for applies, text in checks if applies]

    def _spells(self, mechanism: str) -> bool:
        return self.exact is not None and mechanism not in ("pointer", "none")

    def _reach(self, mechanism: str) -> str:
        whole_words = self.reachable_by(mechanism)
        if self._spells(mechanism):
            return (
                f"{self.exact:.1%} of targets exactly; {whole_words:.1%} with no word spelled out"
            )
        return f"{whole_words:.1%} of targets, by {mechanism}"

    def _looks_swapped(self) -> bool:
        """Whether the targets are long, free text, like the documents of a set of summaries.

        Function calls and filled templates are long too, but are made of a few fixed words and
        the source's own.
        """
        free_text = self.reachable["both"] < 0.7 or self.target.truncated > 0.25
        return self.target.median > 3 * self.source.median and free_text and self.structured < 0.5


def write_split(folder: Path, split: str, rows: Iterable[Row]) -> None:
    with (folder / f"{split}.jsonl").open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(json.dumps(row._asdict(), ensure_ascii=False) + "\n" for row in rows)


def read_split(folder: PathLike, split: Literal["dev", "test"]) -> list[Row]:
    """The raw rows of a split; none if there is no such split."""
    return read_rows(folder, split) if split in PrepareReport.load(folder).splits else []


def read_rows(folder: PathLike, split: str) -> list[Row]:
    """What `write_split` wrote."""
    with Path(folder, f"{split}.jsonl").open("rb") as file:
        rows = (Row(**json.loads(line)) for line in file)
        return [row._replace(targets=tuple(row.targets)) for row in rows]
