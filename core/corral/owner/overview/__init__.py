"""The fleet at a glance. It reads only the store, and works while locked."""
