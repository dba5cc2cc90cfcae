"""The agent's mail, and its work with other agents."""
