"""Putting an agent on a host, upgrading it there and taking it off."""
