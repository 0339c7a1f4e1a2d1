"""The ids that mean the same in every vocabulary."""

PAD, UNK, START, END = range(4)
SPECIAL_WORDS = ("<pad>", "<unk>", "<s>", "</s>")
BYTE_WORDS = tuple(f"<0x{value:02X}>" for value in range(0x01, 0xF5))
"""The bytes that UTF-8 has, but for NUL. They follow the special words in a lossless vocabulary."""
BYTE_IDS = range(len(SPECIAL_WORDS), len(SPECIAL_WORDS) + len(BYTE_WORDS))
