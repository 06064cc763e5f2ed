"""Checks on a SQL query: that it is safe, that it runs, and that it is right."""
