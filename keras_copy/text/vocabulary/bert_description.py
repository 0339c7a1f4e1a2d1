"""What records and models must know of the BERT that they are for."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Bert:
    """A BERT's tokenizer and sizes."""

    pieces: tuple[str, ...]
    """By id."""
    lowercase: bool
    strip_accents: bool
    size: int
    inner_size: int
    heads: int
    layers: int
    positions: int
    # Records from before these two were kept are for the same BERT, so they are not compared.
    epsilon: float = field(default=1e-12, compare=False)
    """What layer normalisation adds to the variance."""
    revision: str | None = field(default=None, compare=False)
    """The commit on the hub that it was read from. A folder has none."""
