"""How much of the targets the search can write, and the advice that follows."""

from collections.abc import Collection

from beam_jobs.prepare.report import PrepareReport


def reachable_by(report: PrepareReport, mechanism: str) -> float:
    """The share of training targets that a mechanism can produce at all."""
    return report.reachable[{"pointer": "copy", "none": "generate"}.get(mechanism, "both")]


def facts(report: PrepareReport, mechanism: str) -> list[tuple[str, str]]:
    return [
        ("Target tokens", str(report.target)),
        ("OOV tokens", f"{report.source_oov:.1%} of sources, {report.target_oov:.1%} of targets"),
        ("Copyable", f"{report.copyable:.1%} of target tokens"),
        ("Reachable", _reach(report, mechanism)),
    ]


def advice(report: PrepareReport, mechanism: str, full: Collection[str] = ()) -> list[str]:
    """`full` has the names of the vocabulary's limits that it has reached."""
    reachable, left_out = reachable_by(report, mechanism), sum(report.unwritable.values())
    more_words = {
        limit: f"raise vocabulary.{limit}" if limit in full else "lower vocabulary.min_rows"
        for limit in ("size", "target_size")
    }
    reach_remedy = {
        "pointer": "It only copies: choose --mechanism pointer-generator.",
        "none": "It cannot copy: choose --mechanism pointer-generator.",
    }.get(mechanism, f"Add data, or {more_words['target_size']}.")
    manner = "without spelling words out" if _spells(report, mechanism) else "in full"
    checks = [
        (
            left_out > 0,
            f"{left_out:,} targets are too long, and are not trained on: records/unwritable.jsonl "
            "has each row. Raise text.max_target_tokens.",
        ),
        (
            report.target.truncated > 0.05 and not left_out,
            f"{report.target.truncated:.0%} of targets are truncated, so the model will not "
            "learn to finish them. Raise text.max_target_tokens.",
        ),
        (
            _looks_swapped(report),
            f"Targets are far longer than sources (median {report.target.median} tokens against "
            f"{report.source.median}). Check that --source and --target are not swapped.",
        ),
        (
            report.source_oov > 0.3,
            f"{report.source_oov:.0%} of source tokens are unknown words. The model can copy "
            f"them but not tell them apart: add data, or {more_words['size']}.",
        ),
        (
            report.copyable < 0.05 and mechanism != "none",
            f"Only {report.copyable:.0%} of target tokens are in their source, so copying will "
            "help little. Check that the rows are aligned; for translation, add a dictionary.",
        ),
        (
            reachable < (0.8 if mechanism == "pointer" else 0.5),
            f"The mechanism {mechanism} can produce only {reachable:.0%} of the training "
            f"targets {manner}. {reach_remedy}",
        ),
    ]
    return [text for applies, text in checks if applies]


def _spells(report: PrepareReport, mechanism: str) -> bool:
    return report.exact is not None and mechanism not in ("pointer", "none")


def _reach(report: PrepareReport, mechanism: str) -> str:
    whole_words = reachable_by(report, mechanism)
    if _spells(report, mechanism):
        return f"{report.exact:.1%} of targets exactly; {whole_words:.1%} with no word spelled out"
    return f"{whole_words:.1%} of targets, by {mechanism}"


def _looks_swapped(report: PrepareReport) -> bool:
    """Whether the targets are long, free text, like the documents of a set of summaries.

    Function calls and filled templates are long too, but are made of a few fixed words and
    the source's own.
    """
    free_text = report.reachable["both"] < 0.7 or report.target.truncated > 0.25
    return report.target.median > 3 * report.source.median and free_text and report.structured < 0.5
