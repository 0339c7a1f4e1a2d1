"""Which columns hold the source, the targets and the id."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from keras_copy.errors import InputError

_PAIRS = [
    tuple(pair.split("/"))
    for pair in """
    source/target src/tgt src/trg source_text/target_text input/output input/target inputs/targets
    input_text/target_text input_text/output_text article/highlights article/summary
    article/abstract article/headline article/title document/summary dialogue/summary text/summary
    text/title text/headline content/title content/summary body/title abstract/title mr/ref
    question/answer prompt/completion prompt/response instruction/output instruction/response
    原文/摘要 原文/译文 正文/标题 内容/标题 摘要/标题 输入/输出 问题/答案
    """.split()  # noqa: SIM905
]
SOURCES = frozenset(source for source, _ in _PAIRS)
TARGETS = frozenset(target for _, target in _PAIRS)
_PAIRS.append(("query", "answers"))  # Only together: beside a question, a query is the target.
KNOWN = SOURCES | TARGETS | {"id", "references", "prediction", "query", "answers"}
KNOWN |= {"tokens", "words", "tags", "ner_tags", "label", "labels", "entities", "spans", "intent"}
CHAT_SOURCE, CHAT_TARGET = "chat_source", "chat_target"
"""The columns that are added to a table of chats."""


def fold(name: str) -> str:
    """Names match whatever their case and spacing."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def leaf(name: str) -> str:
    """A nested column's own name, folded."""
    return fold(name.rpartition(".")[2])


class Columns:
    """The columns of one file. Its `objects` hold some of them, and can only be targets."""

    def __init__(
        self,
        file: str,
        names: Sequence[str],
        listing: Callable[[], str],
        objects: Sequence[str] = (),
    ) -> None:
        self._file, self._names, self._listing = file, list(names), listing
        self._objects = {fold(name): name for name in reversed(objects)}
        # The leaf of a nested column goes by its own name too, unless that is taken.
        self._folded = {leaf(name): name for name in reversed(names)}
        self._folded |= {fold(name): name for name in reversed(names)}

    def find(self, wanted: Sequence[str]) -> list[str] | None:
        """The columns with these names or numbers, or None if one is missing."""
        found = []
        for entry in wanted:
            for name in [entry] if self._lookup(entry) else entry.split(","):
                if (column := self._lookup(name)) is None:
                    return None
                found.append(column)
        return found

    def require(self, wanted: Sequence[str], option: str = "--source") -> list[str]:
        if (found := self.find(wanted)) is None:
            missing = next(name for name in wanted if not self.find([name]))
            raise InputError(
                f"{self._file} has no column {missing!r}. Correct {option}. {self._listing()}"
            )
        return found

    def pair(self, source: Sequence[str], target: Sequence[str]) -> tuple[list[str], list[str]]:
        """The source and target columns; those not asked for go by their usual names."""
        sources = self.require(source)
        if whole := self._whole(target):
            return whole.pair(sources, target)
        if not target and self._objects:
            with suppress(InputError):
                found = self._outermost().pair(sources, ())
                if [fold(side[0]) in self._objects for side in found] == [False, True]:
                    return found
        targets = self.require(target, "--target")
        if not sources and not targets and (usual := self._usual_pair()):
            sources, targets = [usual[0]], [usual[1]]
        sources = sources or self._only("source", SOURCES, taken=targets)
        targets = targets or self._only("target", TARGETS, taken=sources)
        if not sources or not targets:
            raise self._unclear("the source and the target", "--source COL --target COL")
        if not target or [fold(name) for name in target] == ["target"]:
            targets = self._with_references(targets)
        return sources, targets

    def has_usual_pair(self) -> bool:
        return self._names != ["1", "2"] and self._outermost()._usual_pair() is not None

    def fields(self, wanted: Sequence[str]) -> dict[str, str]:
        """Columns by the keys that they get: the names that were given, but never a number."""
        names = [
            x for entry in wanted for x in ([entry] if self._knows(entry) else entry.split(","))
        ]
        found = (self._objects.get(fold(x)) or self.require([x], "--field")[0] for x in names)
        return {
            column if name.strip().isdigit() else name.strip(): column
            for name, column in zip(names, found, strict=True)
        }

    def without(self, taken: Sequence[str]) -> "Columns":
        names = [name for name in self._names if not _holder(name, taken)]
        return Columns(self._file, names, self._listing)

    def source(self, wanted: Sequence[str]) -> list[str]:
        if wanted:
            return self.require(wanted)
        if self._objects:
            with suppress(InputError):
                return self.pair((), ())[0]
        usual = self._usual_pair()
        if found := [usual[0]] if usual else self._only("source", SOURCES):
            return found
        if found := self._family("query") or self._family("tokens"):
            return found[:1]
        raise self._unclear("the source", "--source COL")

    def outputs(self, wanted: Sequence[str]) -> list[str]:
        """The column to score or to score against."""
        usual = self._outermost()._usual_pair()
        if whole := self._whole(wanted or [*(usual or ())[1:], "target", "prediction"]):
            return whole.outputs(wanted)
        if wanted:
            return self.require(wanted, "the name after the colon")
        if "prediction" in self._folded and "target" not in self._folded:
            return [self._folded["prediction"]]
        usual = self._usual_pair()
        found = [usual[1]] if usual else self._only("target", TARGETS | {"text", "references"})
        if not found or "prediction" in self._folded:
            raise self._unclear("meant", "FILE:COL")
        return self._with_references(found)

    def id(self, wanted: str | None) -> str | None:
        return self.require([wanted], "read.id")[0] if wanted else self._folded.get("id")

    def _knows(self, name: str) -> bool:
        return fold(name) in self._objects or self._lookup(name) is not None

    def _whole(self, wanted: Sequence[str]) -> "Columns | None":
        """With each wanted object in the place of its members, or None if none is wanted."""
        names = (fold(name) for entry in wanted for name in (entry, *entry.split(",")))
        objects = [self._objects[name] for name in names if name in self._objects]
        if not objects:
            return None
        merged = [*(_holder(name, objects) or name for name in self._names), *objects]
        return Columns(self._file, list(dict.fromkeys(merged)), self._listing)

    def _outermost(self) -> "Columns":
        return self._whole([name for name in self._objects if "." not in name]) or self

    def _lookup(self, name: str) -> str | None:
        if name in self._names:
            return name
        if fold(name) in self._folded:
            return self._folded[fold(name)]
        if re.fullmatch(r"\s*\d{1,9}\s*", name) and 1 <= int(name) <= len(self._names):
            return self._names[int(name) - 1]
        return None

    def _family(self, name: str) -> list[str]:
        """The column with this name, or else `summary1`, `summary2` and so on."""
        if name in self._folded:
            found = [column for column in self._names if _same(column, name)]
            if len(found) > 1:
                raise self._unclear(f"meant by {name!r}", "--source COL --target COL")
            return found or [self._folded[name]]
        return [column for column in self._names if re.fullmatch(rf"{name}_?\d+", fold(column))]

    def _usual_pair(self) -> tuple[str, str] | None:
        if self._names == ["1", "2"]:
            return "1", "2"
        pairs = [(s, t) for s, t in _PAIRS if s in self._folded and self._family(t)]
        if len(pairs) == 1 or (pairs and pairs[0] == _PAIRS[0]):
            return self._family(pairs[0][0])[0], self._family(pairs[0][1])[0]
        return (CHAT_SOURCE, CHAT_TARGET) if CHAT_SOURCE in self._names and not pairs else None

    def _only(self, plain: str, usual: frozenset[str], taken: Sequence[str] = ()) -> list[str]:
        """The one free column that can have a role, or nothing."""
        unfit = (*taken, CHAT_SOURCE, CHAT_TARGET)
        free = [name for name in self._names if name not in unfit and fold(name) != "id"]
        for names in ([plain], usual):
            found = {family[0] for name in names if (family := self._family(name))} - set(taken)
            if len(found) == 1:
                return list(found)
        return free if len(free) == 1 else []

    def _with_references(self, targets: list[str]) -> list[str]:
        stem = re.sub(r"_?\d+$", "", fold(targets[0]))
        siblings = self._family(stem) if stem in TARGETS else []
        return list(dict.fromkeys([*targets, *siblings, *self._family("references")]))

    def _unclear(self, role: str, remedy: str) -> InputError:
        return InputError(
            f"{self._file}: it is unclear which column is {role}. Choose with {remedy}, by name "
            f"or number. {self._listing()}"
        )


def _holder(column: str, objects: Sequence[str]) -> str | None:
    """The one of `objects` that is the column, or holds it."""
    return next((name for name in objects if f"{column}.".startswith(f"{name}.")), None)


def _same(column: str, name: str) -> bool:
    """Whether a column has this name, or had it before a repeat was numbered."""
    return re.sub(r"_\(\d+\)$", "", fold(column)) == name
