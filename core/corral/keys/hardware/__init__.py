"""Hardware wallets. Each maker's module has `address` and `sign`, which block."""
