"""Running the agent's own programs, as a user who cannot reach the daemon's keys."""
