"""The `corral` and `corral-agent` commands."""
