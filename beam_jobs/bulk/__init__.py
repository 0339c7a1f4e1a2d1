"""The job that predicts for whole files."""
