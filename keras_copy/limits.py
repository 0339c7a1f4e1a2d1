"""Limits that code needs which runs without the settings, and so without Pydantic."""

CHARACTERS_PER_TOKEN = 16
"""A model reads so many characters for each token that it has room for."""
