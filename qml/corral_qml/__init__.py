"""The window's QML files."""
