"""Telling a daemon how to reach the owner's phone."""

from corral.protocol.messages import Command, Count, Short


class SetNudges(Command, frozen=True):
    """The daemon keeps the one that was `changed` last, whichever computer sends it."""

    changed: Count = 0
    url: Short = ""  # empty: send none
    after: Count = 0  # seconds for which a request waits first

    def __repr__(self) -> str:
        return f"SetNudges({self.changed})"


class SendTestNudge(Command, frozen=True):
    """Answered with the fault, which is empty if the service took it."""
