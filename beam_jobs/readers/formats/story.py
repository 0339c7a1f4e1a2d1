"""CNN/Daily Mail stories: an article, and each of its highlights under a line `@highlight`."""

import os
import re

from beam_jobs.readers.decoding import Text
from beam_jobs.readers.rows import MAX_ROW_CHARACTERS, too_long
from beam_jobs.readers.tables.table import Record, Table

HIGHLIGHT = re.compile(r"^@highlight\s*$", re.MULTILINE)


def story_table(text: Text) -> Table:
    """One row: the article, and its highlights as sentences, one on a line."""
    whole = ""
    for chunk in text.chunks():
        whole += chunk.replace("\r", "\n")
        if len(whole) > MAX_ROW_CHARACTERS:
            raise too_long(text.file, 1)
    article, *highlights = (" ".join(part.split()) for part in HIGHLIGHT.split(whole))
    cells = {
        "id": os.path.basename(text.file).partition(".")[0],
        "article": article,
        "highlights": "\n".join(h if h[-1] in ".!?。！？" else h + "." for h in highlights if h),
    }
    return Table(text.file, list(cells), iter([Record(1, cells)]), {"format": "story"})
