"""Stronger keys: a hardware wallet, an offline signer or a Safe as the owner of EVM wallets."""
