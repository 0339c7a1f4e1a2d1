"""What every format is read into: rows of named cells, and the choice among their columns."""
