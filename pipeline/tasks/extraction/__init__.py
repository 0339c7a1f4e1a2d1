"""What a run checks, scores and reports for targets that are JSON."""
