"""A spare daemon that stands by on another machine, and becomes the agent if that stops."""
