"""Arweave: written through Turbo and paid for once, read through gateways, never deleted."""
