"""What prepare found in pairs of texts, in words, and the advice that follows."""

from beam_jobs.prepare.report import PrepareReport
from beam_jobs.prepare.shuffle import OUTRANKED


def facts(report: PrepareReport) -> list[tuple[str, str]]:
    """Labels and formatted values."""
    total = report.total
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in report.rejects.items())
    written = ", ".join(f"{split.written:,} {name}" for name, split in report.splits.items())
    made, contradicted = report.extras.get("made"), report.contradictions
    must, varied = (report.extras.get(kind, 0) for kind in ("must_pass", "varied"))
    have = "source has" if contradicted == 1 else "sources have"
    return [
        ("Rows read", f"{total.read:,}"),
        ("Rows written", written + (" (dev split off train)" if report.dev_split_off else "")),
        ("Rows rejected", f"{total.rejected:,}" + (f" ({reasons})" if reasons else "")),
        ("Training pairs", f"{report.pairs:,}, of which {report.duplicates:.1%} are duplicates"),
        *([("Contradictions", f"{contradicted:,} {have} several targets")] if contradicted else []),
        ("Source tokens", str(report.source)),
        ("Vocabulary", f"{report.vocabulary_size:,} words"),
        ("Also in train", ", ".join(f"{x:.1%} of {n}" for n, x in report.overlap.items())),
        *([("Made pairs", f"{made:,}, by swapping spans")] if made else []),
        *([("Must pass", f"{must:,} rows, and {varied:,} pairs made from them")] if must else []),
        *([("Unlabelled", describe_unlabelled(report))] if report.unlabelled else []),
    ]


def describe_unlabelled(report: PrepareReport) -> str:
    left_out = ", ".join(f"{n:,} {reason}" for reason, n in report.unlabelled_left_out.items())
    return f"{report.unlabelled:,} sources are used" + f"; left out: {left_out}" * bool(left_out)


def advice(report: PrepareReport) -> list[str]:
    """A sentence or two for each figure that is extreme."""
    checks = [
        (
            report.total.rejected > report.rejects.get(OUTRANKED, 0),
            f"{report.total.rejected:,} of {report.total.read:,} rows were rejected. "
            "records/rejects.jsonl has each with its reason.",
        ),
        (
            report.pairs < 500 and not report.unlabelled,
            f"There are only {report.pairs:,} training pairs. A model can learn a simple copying "
            "pattern from them, but little wording. If you have sources with no targets, give "
            "them with --unlabelled.",
        ),
        (
            report.splits["dev"].written < 50,
            f"The dev set has {report.splits['dev'].written} rows, so its scores are rough.",
        ),
        (
            report.source.truncated > 0.1,
            f"{report.source.truncated:.0%} of sources are truncated. Raise "
            "text.max_source_tokens, or set text.keep to the side that matters.",
        ),
        (
            report.duplicates > 0.1,
            f"{report.duplicates:.0%} of training pairs are duplicates. They are kept and weigh "
            "more: remove them unless that is meant.",
        ),
        (
            report.contradictions > 0,
            "Some rows give the same source different targets, and a model can write only one. "
            "records/contradictions.jsonl lists them: correct them, unless each is right.",
        ),
        (
            report.unchanged > 0.9,
            f"{report.unchanged:.0%} of targets equal their source. Check --source and --target.",
        ),
        (
            report.unused_targets > 0.1,
            f"{report.unused_targets:.0%} of training rows have several targets, and only the "
            "first is trained on. To train on each column, repeat --target. If a list holds "
            "the sentences of one target, add --set read.join_targets=true; if it holds "
            "values to extract, name it with --field.",
        ),
        *(
            (
                share > 0.05,
                f"{share:.0%} of {name} sources are trained on, here or in the model of "
                "--init-from, and would flatter it. They are not scored.",
            )
            for name, share in report.overlap.items()
        ),
    ]
    return [text for applies, text in checks if applies]
