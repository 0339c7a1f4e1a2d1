"""How a run with a teacher divides `train.minutes` between its stages."""

from pipeline.config import RunConfig
from pipeline.run_folder.run import Run

PAIRS_ALONE_SHARE, TEACHER_SHARE = 0.25, 0.3
UNTIL_LABELLED = 0.7
"""The share by which labelling ends. What a stage leaves over goes to the next."""
_LEAST = 0.1  # for a stage after others that overran, as they do in a budget of seconds


def with_minutes(config: RunConfig, minutes: float) -> RunConfig:
    """A run of `train.steps` takes that many in each of its trainings."""
    return config.model_copy(update={"train": config.train.model_copy(update={"minutes": minutes})})


def minutes_left(run: Run, until: float, *stages: str) -> float:
    """Of the share `until`, after those `stages`."""
    minutes, stamps = run.config.train.minutes, filter(None, map(run.stamp, stages))
    # A stamp's own time leaves out what was done before an interruption.
    spent = sum(max(stamp.seconds, stamp.result.get("seconds", 0)) for stamp in stamps) / 60
    return max(until * minutes - spent, _LEAST * minutes)
