"""Checkpoints as the owner sees them: stores, copies, browsing, drills and restoring."""
