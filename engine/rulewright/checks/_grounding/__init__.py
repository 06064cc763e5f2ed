"""Checks that a reply keeps to its source."""
