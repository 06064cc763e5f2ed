"""Checks written as Python that runs isolated."""
