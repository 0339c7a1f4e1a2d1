"""Editing: targets that are their sources, corrected. Input is read segment by segment."""
