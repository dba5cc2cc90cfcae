"""pair, and relay join, list and leave."""

from argparse import Namespace
from contextlib import closing
from typing import TYPE_CHECKING

from corral.cli.relay_options import add_relay_options, given_relay
from corral.cli.terminal import Result, Verbs, confirm, note, table
from corral.model.text import format_duration, parse_duration
from corral.protocol.local import agent_home

if TYPE_CHECKING:
    from corral.agent.home import Home


def _home() -> "Home":
    from pathlib import Path

    from corral.agent.home import Home

    home = Home(Path(agent_home()))
    home.prepare()
    return home


def _code(args: Namespace, route: str | None, lifetime: int) -> Result:
    from corral.agent.listening import pairing_code

    code = pairing_code(_home(), route, lifetime)
    if not args.json:
        note(f"Enter this in Corral within {format_duration(lifetime)}. It works once.")
    return Result({"code": code, "expires_in": lifetime}, code)


def _pair(args: Namespace) -> Result:
    return _code(args, args.route, parse_duration(args.expires_in))


def _join(args: Namespace) -> Result:
    import asyncio

    from corral.agent.listening import join_relay

    lifetime = parse_duration(args.expires_in)
    return _code(args, asyncio.run(join_relay(_home(), given_relay(args))), lifetime)


def _list(_args: Namespace) -> Result:
    from corral.agent.journal import Journal
    from corral.agent.relaying import joined

    journal = Journal(_home().state)
    with closing(journal.database):
        relays = joined(journal)
    rows = [(", ".join(r.addresses), "yes" if r.tls else "no", r.login.kind) for r in relays]
    return Result(
        [{"servers": r.addresses, "tls": r.tls, "login": r.login.kind} for r in relays],
        table(["SERVERS", "TLS", "LOGIN"], rows, "This daemon has joined no relay."),
    )


def _leave(args: Namespace) -> Result:
    import asyncio

    from corral.agent.listening import leave_relay

    confirm(args, "Leave this relay? An owner who comes through it will be cut off.")
    asyncio.run(leave_relay(_home(), args.server))
    return Result({"left": args.server}, "Left the relay.")


def add(verbs: Verbs) -> None:
    example = "corral-agent pair --route ssh://me@agents.example.com"
    pair = verbs.add("pair", _pair, "make a single-use code for the owner", example)
    pair.add_argument("--route", help="how the owner gets here; default: from this computer")

    relay = verbs.group(
        "relay", "dial out to NATS or Logos Messaging, for a machine with no way in"
    )
    example = "corral-agent relay join n1.example n2.example --creds corral.creds"
    join = relay.add("join", _join, "join a relay and make a code that pairs through it", example)
    add_relay_options(join)
    for verb in (pair, join):
        verb.add_argument("--expires-in", default="15m", metavar="TIME", help="default: 15m")
    relay.add("list", _list, "list the joined relays", "corral-agent relay list")
    verb = relay.add("leave", _leave, "leave a relay", "corral-agent relay leave n1.example")
    verb.add_argument("server", metavar="SERVER", help="any of its servers")
