"""Rules that a model decides."""
