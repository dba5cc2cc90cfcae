"""What a daemon does."""
