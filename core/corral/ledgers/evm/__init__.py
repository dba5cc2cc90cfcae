"""Ethereum and its relatives. Slow to import: reach it through `corral.ledgers.loader`."""
