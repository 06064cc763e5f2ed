"""Plugin hooks, discovery, and the look-up from a name to its provider."""
