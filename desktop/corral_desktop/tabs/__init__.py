"""The view models of the agent tabs that ask its daemon."""
