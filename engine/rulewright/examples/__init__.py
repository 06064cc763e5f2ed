"""Programs that run offline with `python -m rulewright.examples.NAME`."""
