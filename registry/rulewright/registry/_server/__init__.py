"""The hosted index: accounts, private repositories and uploads. It holds no signing key."""
