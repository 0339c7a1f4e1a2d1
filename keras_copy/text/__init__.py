"""Tokens, the vocabulary, extended ids and restoring text."""
