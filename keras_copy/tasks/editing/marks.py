"""Kinds of characters, as they stand between the brackets of a regular expression."""

LINE = r"\n\x0b\x0c\r\x85" + "\u2028\u2029"
SPACE_CODES = (
    (0x00, 0x21), (0x7F, 0xA1), (0x1680, 0x1681), (0x2000, 0x200C), (0x2028, 0x202A),
    (0x202F, 0x2030), (0x205F, 0x2060), (0x3000, 0x3001), (0xFEFF, 0xFF00),
)  # fmt: skip
"""Ranges, without their ends, of what the tokenizer reads as white space or as a line end."""
SPACE = "".join(f"{chr(low)}-{chr(high - 1)}" for low, high in SPACE_CODES).replace("\0", r"\x00")
STOP = ".!?"
WIDE_STOP = "。！？"
"""These end a sentence with no space after them."""
CLOSERS = "\"')\\]" + "”’»」』）》"
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
"""Thai, Lao, kana, Han and Hangul, in which each character counts as a word."""

CLAUSE_END = f"[,;:][{SPACE}]|[，；：、]"
"""A whole pattern."""
PROSE_ENDINGS = (".txt", ".txt.gz", ".md")
"""In files with these endings, a tab is part of the text to edit, and parts no columns."""
