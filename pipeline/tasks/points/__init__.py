"""Point sets: their files, generated sets, records, scores and plots."""
