"""autostart."""

from argparse import Namespace

from corral.cli import session
from corral.cli.terminal import Result, Verbs
from corral.owner.context import Owner


async def _autostart(owner: Owner, args: Namespace) -> Result:
    from corral.owner import login

    if args.state:
        login.start_at_login(owner, args.state == "on")
    if login.starts_at_login(owner):
        return Result({"autostart": True}, "Corral starts when you log in, to the tray and locked.")
    return Result({"autostart": False}, "Corral does not start when you log in.")


def add(verbs: Verbs) -> None:
    summary = "show or choose whether the window starts when you log in"
    verb = verbs.add("autostart", session.with_owner(_autostart), summary, "corral autostart on")
    verb.add_argument("state", nargs="?", type=str.lower, choices=["on", "off"])
