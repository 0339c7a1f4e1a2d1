"""Exporting and running models of point sets."""
