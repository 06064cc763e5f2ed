"""Heuristic checks that a reply reasons soundly from its context."""
