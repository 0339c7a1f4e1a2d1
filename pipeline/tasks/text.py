"""What the stages do alike for every task of text."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_copy.errors import InputError
from keras_copy.pretrained.piece_table import split_vectors
from keras_copy.text.vocabulary.ids import BYTE_WORDS
from pipeline.evaluation.edits import EDIT_SCORES, edit_scores
from pipeline.reports.data_checks import DataChecks
from pipeline.tasks.sources import read_texts
from pipeline.tasks.task import Scores, Task
from pipeline.tasks.text_records import (
    of_the_search,
    prepare_records,
    train_on_records,
    vocabulary_of,
)
from serving.runtime.prediction import Prediction

if TYPE_CHECKING:
    import numpy as np

    from beam_jobs.readers import Row
    from pipeline.config import RunConfig
    from pipeline.evaluation.training_rows import TrainingRows
    from pipeline.reports.examples import Example

_ROUGE = ("rougeL", "rouge1", "rouge2")
_OF_ALL_ROWS = ("bleu", "chrf", "copy_recall", "json_valid", "field_f1", "unchanged")
_LONG_TARGET = 200  # characters, from which too few outputs are exact to rank models by that
_PHRASES = {
    "edits": "edits of their sources",
    "copies": "made of their sources' words",
    "exact": "code, labels or filled templates",
}
_FAULTS = ("invented_names", "invented_numbers")


class TextTask(Task):
    row_metrics: tuple[str, ...] = (*_ROUGE, "exact_match", "exact_text", "cer", "json_match")
    lower_is_better: frozenset[str] = frozenset({"cer", *_FAULTS})
    metrics: tuple[str, ...] = (*row_metrics, *_OF_ALL_ROWS, *EDIT_SCORES, *_FAULTS)
    data_sections: tuple[str, ...] = ("read", "text", "vocabulary")
    model_sections: tuple[str, ...] = ("text", "model")

    prepare = staticmethod(prepare_records)
    train = staticmethod(train_on_records)

    def wishes(self, config: "RunConfig") -> dict[str, Any]:
        decoder = "tagger" if config.model.decoder == "tagger" else "auto"
        return {
            "the decoder": "search" if decoder == "auto" and of_the_search(config) else decoder,
            "the vectors": split_vectors(config.data.vectors)[0],
        }

    def granted(self, config: "RunConfig", records: Path) -> set[str]:
        wishes, has_vectors = self.wishes(config), self.kind and vocabulary_of(records).vectors
        met = {"the decoder": wishes["the decoder"] != "tagger"}
        met["the vectors"] = not (has_vectors or wishes["the vectors"])
        return {name for name, is_met in met.items() if is_met}

    def settled(self, config: "RunConfig") -> "RunConfig":
        from keras_copy.tasks.text_task import task_of
        from keras_copy.text.vocabulary.targets import Targets

        model = task_of(config.text, Targets(self.kind), config.decode).settled(config.model)
        return config.model_copy(update={"model": model})

    def choose_metric(self, config: "RunConfig", records: Path) -> tuple[str, str]:
        return ("rougeL", "free text") if self.kind == "free" else self.exactly(records)

    def exactly(self, records: Path, phrase: str = "") -> tuple[str, str]:
        """`choose_metric` for targets that are no prose. The `phrase` is for those that look it."""
        from beam_jobs.prepare.stored_rows import read_split

        phrase = _PHRASES.get(self.kind, phrase)
        length = statistics.median(len(row.targets[0]) for row in read_split(records, "dev"))
        return ("cer", f"long, and {phrase}") if length >= _LONG_TARGET else ("exact_text", phrase)

    def checks(self, config: "RunConfig", records: Path) -> DataChecks:
        from beam_jobs.prepare.report import PrepareReport
        from pipeline.reports.text_checks import advice, facts

        report, vectors = PrepareReport.load(records), vocabulary_of(records).vectors
        own = [("Vectors", str(vectors))] if vectors else []
        return DataChecks(facts(report) + own, advice(report)) + self.reach(config, records)

    def reach(self, config: "RunConfig", records: Path) -> DataChecks:
        """The checks of how much of the targets the model can write."""
        from beam_jobs.prepare.report import PrepareReport
        from pipeline.reports.search_checks import advice, facts

        report, mechanism = PrepareReport.load(records), config.model.mechanism
        words = vocabulary_of(records)
        sizes = {"size": len(words), "target_size": words.generable}
        spare = len(BYTE_WORDS) * words.lossless
        full = [name for name, n in sizes.items() if n - spare >= getattr(config.vocabulary, name)]
        return DataChecks(facts(report, mechanism), advice(report, mechanism, full))

    def count_pairs(self, records: Path) -> int | None:
        from beam_jobs.prepare.report import PrepareReport

        return PrepareReport.load(records).pairs

    def read_inputs(
        self, texts: Sequence[str] | None, input: str | None, reading: Mapping[str, Any]
    ) -> Iterator[str]:
        reading = self.reading_for(input, reading)
        return read_texts(texts, input, reading.get("source"), self.metadata.get("read"), reading)

    def scores(self, outputs: Sequence[str], rows: "Sequence[Row]", records: Path) -> Scores:
        from pipeline import metrics

        scores = metrics.score(outputs, [row.targets for row in rows], json=self.kind == "json")
        targets, sources = [row.targets[0] for row in rows], [row.source for row in rows]
        if (kept := metrics.unchanged(outputs, targets, sources)) is not None:
            scores["unchanged"] = kept
        if self.edits:
            scores |= edit_scores(outputs, targets, sources)
        # The widest set that any mechanism generates, so that all are scored on the same words.
        vocabulary = vocabulary_of(records)
        if vocabulary.unit != "words":  # Its entries are not the words that are scored.
            return scores
        generable = set(vocabulary.words[: vocabulary.generable])
        recall = metrics.copy_recall(outputs, targets, sources, generable)
        return scores if recall is None else scores | {"copy_recall": recall}

    def faults(
        self, outputs: Sequence[str], rows: "Sequence[Row]", config: "RunConfig", records: Path
    ) -> Scores:
        from pipeline.evaluation.faithfulness import invented

        vocabulary = vocabulary_of(records)
        flagged = zip(vocabulary.words, vocabulary.rare(config.decode.rare_below), strict=True)
        common = {word for word, rare in flagged if not rare}
        found = invented(outputs, [row.source for row in rows], common, config.decode.names)
        if vocabulary.unit != "words":
            del found["invented_names"]
        return found

    def row_scores(self, outputs: Sequence[str], rows: "Sequence[Row]") -> "dict[str, np.ndarray]":
        from pipeline import metrics

        return _RowScores(
            metrics.row_scores(outputs, [row.targets for row in rows], json=self.kind == "json")
        )

    def right(self, outputs: Sequence[str], rows: "Sequence[Row]", right_if: Any) -> list[bool]:
        from keras_copy.confidence.correctness import CRITERIA

        criterion = CRITERIA[right_if or ("json_match" if self.kind == "json" else "exact_text")]
        return [*map(criterion.is_right, outputs, (row.targets[0] for row in rows))]

    def baselines(self, rows: "Sequence[Row]", known: "TrainingRows") -> dict[str, list[str]]:
        from pipeline import metrics

        sources, found = [row.source for row in rows], {}
        if known.given:
            found["nearest training row"] = [row.targets[0] for (row,) in known.like(sources, 1)]
        if self.edits:
            return {"do nothing": sources} | found
        if self.kind == "json":
            return found
        return found | metrics.baselines(sources, [row.targets for row in rows])

    @property
    def edits(self) -> bool:
        """Whether its outputs are judged as changes to their sources."""
        return self.kind == "edits"

    @property
    def own_scores(self) -> tuple[str, ...]:
        if self.edits:
            return ("exact_text", *EDIT_SCORES)
        if self.kind == "free":
            return "rougeL", "bleu", "chrf", "invented_numbers"
        return "exact_text", "exact_match", "cer"

    def mistake(self, source: str, target: str, prediction: Prediction) -> str:
        from pipeline.evaluation import mistakes

        of_the_text = mistakes.of_edits if self.edits else mistakes.of_wording
        return mistakes.of_limits(prediction) or of_the_text(source, target, prediction.text)

    def report_part(self, examples: "Sequence[Example]") -> dict[str, Any]:
        from pipeline.metrics import TOKENIZATION

        return {"tokenization": TOKENIZATION}


class _RowScores(dict[str, "np.ndarray"]):
    """Which scores there are depends on the targets."""

    def __missing__(self, name: str) -> "np.ndarray":
        raise InputError(
            f"The score {name} needs targets that are JSON, and most of these are not. Choose "
            "another, as with --set release.metric=exact_text."
        )
