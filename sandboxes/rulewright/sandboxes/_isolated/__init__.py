"""Running untrusted Python in the Monty interpreter."""
