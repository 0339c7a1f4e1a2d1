"""JSON in one pass: the tagger points each token at a field, and the graph writes the text.

Prepare:   `frame` and `usage` give the `layout`; `alignment` labels each pair; `records`
Training:  `embedder`, `crf`, `calls` and `model`
Exports:   `rules` from the schema; `decoding` within them; `writing`; `graph`
"""
