"""Joining outputs that are padded to different widths."""

from collections.abc import Sequence

import numpy as np


def join_rows(parts: Sequence[np.ndarray], fill: int = 0) -> np.ndarray:
    """Concatenate on the first axis. Numbers are padded with `fill`, and strings with nothing."""
    if len(parts) == 1:
        return parts[0]
    if len({part.shape[1:] for part in parts}) == 1:
        return np.concatenate(parts)
    widths = [max(sizes) for sizes in zip(*(part.shape[1:] for part in parts), strict=True)]
    dtype = parts[0].dtype
    joined = np.full([sum(map(len, parts)), *widths], b"" if dtype.hasobject else fill, dtype)
    start = 0
    for part in parts:
        joined[slice(start, start + len(part)), *map(slice, part.shape[1:])] = part
        start += len(part)
    return joined
