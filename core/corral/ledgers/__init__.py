"""One interface to every ledger that can hold an agent's money."""
