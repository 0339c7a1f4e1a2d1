"""What the user sees of a training: a progress bar, validation lines and TensorBoard logs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import tensorflow as tf
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_SAMPLE_CHARACTERS = 90
_SHARES = {"dev_accuracy": "accuracy", "dev_copy_rate": "copy rate", "dev_unknown_rate": "UNK rate"}


class Monitor:
    """Writes to standard error, unless `quiet`, and to `logs`, if given."""

    def __init__(self, logs: Path | None, quiet: bool) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False
        )
        self._bar = Progress(
            TextColumn("training"),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}"),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", total=1.0)
        self._writer = (
            tf.summary.create_file_writer(str(logs)) if logs else tf.summary.create_noop_writer()
        )

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()
        self._writer.close()

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)

    def advance(self, step: int, spent: float, loss: float) -> None:
        self._bar.update(self._task, completed=spent, description=f"step {step}  loss {loss:.3f}")

    def validated(self, row: Mapping[str, float], samples: Sequence[tuple[str, str]]) -> None:
        step = int(row["step"])
        shares = (f"{label} {row[name]:.1%}" for name, label in _SHARES.items() if name in row)
        self.say(
            f"step {step} ({row['seconds']:.0f} s): loss {row['loss']:.3f}; "
            f"dev loss {row['dev_loss']:.3f}, {', '.join(shares)}"
        )
        lines = [f"  {_brief(source)}  ->  {_brief(output)}" for source, output in samples]
        for line in lines:
            self.say(line)
        with self._writer.as_default(step):
            for name, value in row.items():
                if name != "step":
                    tf.summary.scalar(name, value)
            if lines:  # indented, so that TensorBoard shows them as code and not as Markdown
                tf.summary.text("samples", "\n".join(f"  {line}" for line in lines))
        self._writer.flush()


def _brief(text: str) -> str:
    shown = "".join(c if c.isprintable() else " " for c in text[:_SAMPLE_CHARACTERS])
    return shown + "…" * (len(text) > _SAMPLE_CHARACTERS)
