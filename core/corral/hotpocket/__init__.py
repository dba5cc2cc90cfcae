"""HotPocket: talking to nodes as one of their users, and Corral's bundle on one."""
