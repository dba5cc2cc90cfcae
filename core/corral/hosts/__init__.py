"""One interface for getting a machine that runs a daemon."""
