"""Checks against a reference feed."""
