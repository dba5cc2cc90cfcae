"""What only Xahau has: accounts, the registry, memory in Remarks and clusters."""
