"""The address book, and the allow-lists that ledgers enforce."""
