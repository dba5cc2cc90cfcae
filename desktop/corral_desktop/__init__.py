"""The window: start-up, tray and one view model per page."""
