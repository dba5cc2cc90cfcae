"""One view model per page."""
