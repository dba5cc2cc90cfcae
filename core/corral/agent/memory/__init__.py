"""Checkpoints of the workspace and of what the daemon knows."""
