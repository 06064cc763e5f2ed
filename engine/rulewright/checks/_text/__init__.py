"""Checks on prose."""
