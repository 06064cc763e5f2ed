"""Building and applying rules."""
