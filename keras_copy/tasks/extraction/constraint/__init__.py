"""A schema or a pattern in the graph: as a rule of the search, and as the text that comes out.

The search chooses folded words, and follows an automaton over them (`tables`, `rule`). What that
cannot see is tracked beside it: the keys that were written (`key_slots`), where a copied value
stands in the source (`stretches`), and how far a pattern is matched (`scanning`). Afterwards the
words get their text (`restoring`, `respelling`), and an unfinished output is closed (`closing`).
"""
