"""One change for many agents: its review, its running, and the queue of what has to wait."""
