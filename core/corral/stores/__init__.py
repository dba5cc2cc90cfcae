"""Places that keep blobs: one interface, one module for each kind."""
