# For pyright alone, and not shipped: the package's real __init__.py is in engine/.
