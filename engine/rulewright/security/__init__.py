"""Signing keys, the OS keychain and credential references."""
