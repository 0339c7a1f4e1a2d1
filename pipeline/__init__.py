"""The stages of a run, their reports and the command line."""
