"""Xahau's time."""

EPOCH = 946_684_800  # the Unix time from which the ledger counts
