"""Checks on JSON."""
