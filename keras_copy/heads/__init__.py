"""The copy mechanisms: one file each, on the interface in `base`."""
