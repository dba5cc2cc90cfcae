"""A shielded account on the Logos Execution Zone, held through its `wallet` program."""
