"""Bilingual word lists."""

from beam_jobs.readers import files
from beam_jobs.readers.decoding import UNDECODED, Text
from keras_copy.errors import InputError


def read_dictionary(pattern: str) -> dict[str, list[str]]:
    """Translations by source word, from lines that have one of each, parted by a tab or a space."""
    entries: dict[str, list[str]] = {}
    for path in files.find(pattern):
        with files.open_bytes(path) as stream:
            for number, line in enumerate(Text(path, stream, None).lines(), 1):
                words = [word.strip() for word in line.split("\t" if "\t" in line else None)]
                if not any(words) or line.startswith("# "):
                    continue
                if len(words) < 2 or ("\t" not in line and words[2:]) or UNDECODED.search(line):
                    raise InputError(
                        f"{path}, line {number}: a dictionary's line must be a source word, a tab "
                        "and a translation."
                    )
                entries.setdefault(words[0], []).append(words[1])
    if not entries:
        raise InputError(f"The dictionary {pattern} is missing or empty. Check the path.")
    return entries
