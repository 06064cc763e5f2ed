"""Checks of the files that an agent hands over."""
