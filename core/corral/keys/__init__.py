"""The vault, key derivation and signers."""
