"""What runs on an Evernode instance beside the daemon. It uses the standard library alone."""
