"""Running an exported model in this process, from either of its files."""

from typing import Literal

EngineName = Literal["auto", "litert", "tensorflow"]
