"""Pairing codes, the encrypted session and its carriers."""
