"""Bringing an agent back or moving it: the pulse, the run and the starter."""
