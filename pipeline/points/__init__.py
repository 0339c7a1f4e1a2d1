"""Point sets in the pipeline: files, labels, scores, plots and stages."""
