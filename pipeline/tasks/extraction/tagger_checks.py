"""What the data checks say about a tagger's records."""

from typing import TYPE_CHECKING

from beam_jobs.prepare.report import PrepareReport
from keras_copy.pretrained.piece_table import MULTILINGUAL
from keras_copy.text.vocabulary.vocabulary import Vocabulary
from pipeline.reports.data_checks import DataChecks

if TYPE_CHECKING:
    from pipeline.config import RunConfig

_FEW_PAIRS = 2000


def check_tagger(report: PrepareReport, vocabulary: Vocabulary, config: "RunConfig") -> DataChecks:
    left_out = sum(report.unwritable.values())
    facts = [("Reachable", f"{report.pairs - left_out:,} of {report.pairs:,} training targets")]
    reasons = "; ".join(f"in {count:,}, {reason}" for reason, count in report.unwritable.items())
    is_foreign = any(word.isalpha() and not word.isascii() for word in vocabulary.words)
    is_open = config.data.vectors == "auto" and not (vocabulary.vectors or vocabulary.bert)
    checks = [
        (
            left_out > 0,
            f"The tagger cannot write {left_out:,} training targets, and does not train on them: "
            f"{reasons}. records/unwritable.jsonl has each row.",
        ),
        (
            is_open and is_foreign and report.pairs < _FEW_PAIRS,
            "With so few pairs, pretrained vectors help. For a download of 700 MB, add "
            f"--set data.vectors={MULTILINGUAL}.",
        ),
    ]
    return DataChecks(facts, [text for applies, text in checks if applies])
