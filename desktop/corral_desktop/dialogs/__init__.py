"""One view model per dialog."""
