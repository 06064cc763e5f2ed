"""Checks on what an agent did: its tool calls, their order and their cost."""
