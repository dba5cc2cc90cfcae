"""Moving the whole fleet to new recovery words."""
