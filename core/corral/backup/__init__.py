"""Checkpoints: write, copy, verify, thin, restore. docs/checkpoints.md gives the format."""
