"""Small text-to-text models that copy from their input."""
