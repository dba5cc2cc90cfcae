"""Talking to HotPocket nodes, as one of their users."""
