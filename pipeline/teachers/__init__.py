"""Learning from sources with no targets: teachers, their labels, and what to label next."""
