"""The built-in log readers."""
