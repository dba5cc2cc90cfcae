"""Xahau. `codec`, `signing` and `sender` load xrpl-py, which is slow: import them on first use."""
