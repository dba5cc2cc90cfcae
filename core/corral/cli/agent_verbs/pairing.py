"""pair."""

from argparse import Namespace

from corral.cli.terminal import Result, Verbs, note
from corral.model.text import format_duration, parse_duration
from corral.protocol.local import agent_home


def _pair(args: Namespace) -> Result:
    from pathlib import Path

    from corral.agent.home import Home
    from corral.agent.listening import pairing_code

    lifetime = parse_duration(args.expires_in)
    code = pairing_code(Home(Path(agent_home())), args.route, lifetime)
    if not args.json:
        note(f"Enter this in Corral within {format_duration(lifetime)}. It works once.")
    return Result({"code": code, "expires_in": lifetime}, code)


def add(verbs: Verbs) -> None:
    example = "corral-agent pair --route ssh://me@agents.example.com"
    verb = verbs.add("pair", _pair, "make a single-use code for the owner", example)
    verb.add_argument(
        "--route", help="how the owner reaches this machine; default: from this computer"
    )
    verb.add_argument("--expires-in", default="15m", metavar="TIME", help="default: 15m")
