"""What to serve, where, and within which limits. Imports no TensorFlow."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from keras_copy.errors import InputError
from serving.runtime import EngineName


@dataclass(frozen=True)
class ModelChoice:
    """A model's name and which of its versions answer. Both servers take it."""

    name: str = "copy"
    latest: int = 1
    """Serve this many of the newest versions."""
    versions: tuple[int, ...] = ()
    """Serve exactly these instead."""
    labels: Mapping[str, int] = field(default_factory=dict)
    """Names that clients may use for a version."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]*", self.name, re.ASCII):
            raise InputError(f"The name {self.name!r} must fit a URL. Use letters, digits, - or _.")
        if self.versions and self.latest != 1:
            raise InputError("Both --latest and --model-version were given. Give one of them.")
        for label, version in self.labels.items():
            if not re.fullmatch(r"\w+", label, re.ASCII):
                raise InputError(f"The label {label!r} must be made of letters, digits or _.")
            if version not in self.versions:
                raise InputError(
                    f"The label {label} needs its version to stay loaded. "
                    f"Add --model-version {version}."
                )


@dataclass(frozen=True)
class ServerSettings:
    """The embedded server's addresses and limits. Port 0 means any free one."""

    host: str = "127.0.0.1"
    port: int = 8500
    rest_port: int = 8501
    certificate: Path | None = None
    """With `key`, PEM files that turn on TLS for both ports."""
    key: Path | None = None
    batch_rows: int = 64
    batch_tokens: int = 4096
    """Limit of a batch's rows times the tokens of its longest."""
    max_pending: int = 256
    """Most requests that wait or run. More are UNAVAILABLE."""
    max_request_bytes: int = 16 << 20
    max_request_rows: int = 10_000
    poll_seconds: float = 1.0
    """How often to look for new versions."""
    rest_timeout: float = 30.0
    """The deadline of a REST request, which cannot name its own."""
    drain_seconds: float = 30.0
    """How long a shutdown waits for the requests in progress."""
    engine: EngineName = "auto"
    """As for `serving.load`."""

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.key is None):
            raise InputError("--tls-cert and --tls-key go together. Give both or neither.")

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"
