"""Point sets in files: the Pointer Networks line format, and TSPLIB.

A line is `x1 y1 x2 y2 ... output 1 4 2 1`, with indices counted from 1.
"""

import glob
import gzip
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile
from pathlib import Path

import numpy as np

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike, local_path
from keras_copy.tasks.points import FEWEST_POINTS

_EXAMPLE = "A line is `x1 y1 x2 y2 x3 y3 ... output 1 3 2 1`."
_TSPLIB_KEYS = ("NAME", "TYPE", "COMMENT", "DIMENSION", "EDGE_WEIGHT_TYPE")
_PLANAR_TYPES = ("EUC_2D", "CEIL_2D", "ATT")  # Euclidean distance, scaled or rounded


@dataclass(frozen=True, eq=False)
class Instance:
    """A point set, and perhaps its solution."""

    points: np.ndarray
    """float64 [count, 2]."""
    indices: tuple[int, ...] | None = None
    """Counted from 1."""
    origin: str = "the input"
    """Where it was read, for messages."""


def parse_line(line: str, origin: str = "the input") -> Instance:
    """Read one line, with or without the part from `output` on."""
    coordinates, _, solution = line.partition("output")
    points = _parse_points(coordinates.split(), origin)
    return Instance(points, parse_indices(solution.split(), len(points), origin), origin)


def check_size(instance: Instance, most: int) -> Instance:
    """Refuse a set that a model's export has no room for."""
    if len(instance.points) > most:
        raise InputError(
            f"{instance.origin} has {len(instance.points)} points, and the model takes {most}. "
            f"Export it with --set export.max_points={len(instance.points)}."
        )
    return instance


def format_points(points: np.ndarray) -> str:
    """The coordinates alone, with no digit lost."""
    return " ".join(map(str, points.ravel().tolist()))


def format_line(instance: Instance) -> str:
    """With eight decimals, as in the paper's files."""
    coordinates = " ".join(f"{value:.8f}" for value in instance.points.ravel().tolist())
    if instance.indices is None:
        return coordinates
    return f"{coordinates} output {format_indices(instance.indices)}"


def format_indices(indices: Iterable[int]) -> str:
    """The indices alone, less the zeros that pad an export's output."""
    return " ".join(str(index) for index in indices if index)


def find_files(pattern: PathLike) -> list[Path]:
    """The file of that name, or else those that match it as a glob."""
    path = local_path(pattern, "A file of point sets")
    names = [pattern] if path.is_file() else sorted(glob.glob(str(pattern)))
    if not names:
        raise InputError(f"No file matches {pattern}. Check the path.")
    return [Path(name) for name in names]


def read_instances(pattern: PathLike) -> Iterator[Instance]:
    """Read files of either format, gzipped or not.

    The tour of `name.tsp` is taken from `name.opt.tour`, if that lies beside it.
    """
    for path in find_files(pattern):
        for instance in parse_lines(_read_lines(path), str(path)):
            tour = path.with_name(path.name.replace(".tsp", ".opt.tour"))
            if tour != path and tour.is_file():
                indices = _parse_tour(_read_lines(tour), len(instance.points), str(tour))
                instance = Instance(instance.points, indices, instance.origin)
            yield instance


def parse_lines(lines: Iterable[str], name: str) -> Iterator[Instance]:
    """Yield an instance for each line that is not blank, or the one of a TSPLIB file."""
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for number, line in numbered:
        if line.lstrip().startswith(_TSPLIB_KEYS):
            yield _parse_tsplib(chain([line], (rest for _, rest in numbered)), name)
        else:
            yield parse_line(line, f"{name}, line {number}")


def _read_lines(path: Path) -> Iterator[str]:
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            yield from file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}). Copy it again.") from None


def _parse_points(fields: Sequence[str], origin: str) -> np.ndarray:
    try:
        values = np.array(fields, float)
    except ValueError as error:
        raise InputError(f"{origin}: {str(error)[:80]}. {_EXAMPLE}") from None
    if len(values) % 2 or len(values) < 2 * FEWEST_POINTS:
        raise InputError(
            f"{origin} has {len(values)} coordinates. "
            f"Give an x and a y for each of {FEWEST_POINTS} or more points."
        )
    if not (np.abs(values) <= np.finfo(np.float32).max).all():
        raise InputError(f"{origin} has a coordinate that is not a finite float32. Correct it.")
    return values.reshape(-1, 2)


def parse_indices(fields: Sequence[str], count: int, origin: str) -> tuple[int, ...] | None:
    """Indices of `count` points, or None if there are no fields."""
    for field in fields:
        if not (field.isdecimal() and 1 <= int(field) <= count):
            raise InputError(
                f"{origin}: {field[:40]!r} is not the index of a point. Count from 1 to {count}."
            )
    return tuple(map(int, fields)) or None


def _parse_tsplib(lines: Iterator[str], name: str) -> Instance:
    header = {}
    for line in takewhile(lambda line: "NODE_COORD_SECTION" not in line, lines):
        key, _, value = line.partition(":")
        header[key.strip()] = value.strip()
    if (kind := header.get("EDGE_WEIGHT_TYPE")) not in _PLANAR_TYPES:
        raise InputError(
            f"{name} has EDGE_WEIGHT_TYPE {kind}, so its cities are not points of a plane. "
            f"Use an instance of type {', '.join(_PLANAR_TYPES)}, or project it yourself."
        )
    rows = [line.split() for line in lines]
    nodes = list(takewhile(lambda row: row[0].isdecimal(), rows))
    for number, node in enumerate(nodes, 1):
        if len(node) != 3 or int(node[0]) != number:
            raise InputError(f"{name}: write node {number} as `{number} x y`, in its turn.")
    if header.get("DIMENSION", str(len(nodes))) != str(len(nodes)):
        raise InputError(
            f"{name} has {len(nodes)} nodes and DIMENSION {header['DIMENSION']}. Is it cut short?"
        )
    return Instance(_parse_points([x for node in nodes for x in node[1:]], name), None, name)


def _parse_tour(lines: Iterable[str], count: int, name: str) -> tuple[int, ...]:
    fields = " ".join(lines).partition("TOUR_SECTION")[2].split()
    tour = parse_indices(list(takewhile(lambda f: f not in ("-1", "EOF"), fields)), count, name)
    if tour is None:
        raise InputError(f"{name} has no TOUR_SECTION with cities. Mend or remove it.")
    return (*tour, tour[0])
