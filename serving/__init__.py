"""Exporting, serving and calling trained models."""
