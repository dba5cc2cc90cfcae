"""Contracts with their compiled forms, and the app icon."""
