"""Records and protocols that every other layer builds on."""
