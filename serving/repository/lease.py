"""A lock on S3: an object that only one writer can create, and that its holder keeps renewing."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime

from keras_copy.storage import s3

LEASE_SECONDS = 60.0
"""A lock that has not been renewed for this long belongs to a writer that has died."""
_POLL_SECONDS = 0.5


class Lease:
    def __init__(self, url: str) -> None:
        self._url, self._etag = url, ""
        self._renewing = threading.Lock()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Wait for the lock, and hold it for the block."""
        while not self._take():
            time.sleep(_POLL_SECONDS)
        done = threading.Event()
        keeper = threading.Thread(target=self._keep, args=(done,), daemon=True)
        keeper.start()
        try:
            yield
        finally:
            done.set()
            keeper.join()
            with suppress(OSError):  # It is another writer's by now, or will run out.
                self.renew()
                s3.delete(self._url)

    def renew(self) -> None:
        """Raises if another writer has taken the lock, as it may while a laptop sleeps."""
        with self._renewing:
            try:
                self._write(IfMatch=self._etag)
            except (s3.Conflict, FileNotFoundError):
                raise s3.StoreError(
                    f"Another writer has taken over {self._url}. Run the same command again."
                ) from None

    def _take(self) -> bool:
        with suppress(s3.Conflict):
            self._write(IfNoneMatch="*")
            return True
        with suppress(s3.Conflict, FileNotFoundError):
            with s3.connect(self._url) as (client, bucket, key):
                head = client.head_object(Bucket=bucket, Key=key)
            # Both times are the store's, so the writers' clocks need not agree.
            now = parsedate_to_datetime(head["ResponseMetadata"]["HTTPHeaders"]["date"])
            if (now - head["LastModified"]).total_seconds() > LEASE_SECONDS:
                self._write(IfMatch=head["ETag"])
                return True
        return False

    def _keep(self, done: threading.Event) -> None:
        while not done.wait(LEASE_SECONDS / 4):
            with suppress(OSError):  # The holder learns of it before its next change.
                self.renew()

    def _write(self, **condition: str) -> None:
        # The ETag is a digest of the content, so each write has a content of its own.
        self._etag = s3.write(self._url, uuid.uuid4().hex.encode(), **condition)
