"""The kinds of problem that a run can solve: text to text, and point sets."""

from keras_copy.errors import InputError
from pipeline.synthetic import generate
from pipeline.tasks.base import Task

__all__ = ["generate", "get_task"]  # Released programs import `generate` from here.


def get_task(name: str) -> Task:
    if name == "text":
        from pipeline.tasks.text import TextTask

        return TextTask()
    if name in ("hull", "delaunay", "tsp"):
        from pipeline.tasks.points import PointTask

        return PointTask(name)  # type: ignore[arg-type]
    raise InputError(f"This release knows no task {name!r}. Upgrade keras-copy.")
