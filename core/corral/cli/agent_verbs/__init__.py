"""The verbs of `corral-agent`, by subject. Each imports what is slow only when it runs."""
