"""What `corral.hosts.linux` runs on a host. Only the standard library: nothing else is there."""
