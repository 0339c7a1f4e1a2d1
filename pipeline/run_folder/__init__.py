"""A run's folder: its layout, and the digests that tell what in it is up to date."""
