"""The audit log, and its reconciliation with the ledgers."""
