"""The typed, versioned messages between owner and daemon."""
