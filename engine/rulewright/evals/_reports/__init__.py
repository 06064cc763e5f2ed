"""Reports of an evaluation or a comparison. In each of them, text from a log stays text."""
