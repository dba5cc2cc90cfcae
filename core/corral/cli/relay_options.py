"""How both commands take a relay. Secrets come from files, since arguments are public."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from corral.model.errors import CorralError

if TYPE_CHECKING:
    from corral.protocol.relays import Relay

_MAX_FILE = 2**16


def add_relay_options(verb: ArgumentParser) -> None:
    verb.add_argument(
        "servers",
        nargs="+",
        metavar="SERVER",
        help="tls://HOST:PORT for NATS, or http://HOST:PORT for a Logos Messaging node",
    )
    verb.add_argument("--ca", metavar="FILE", help="the relay's own certificate authority, as PEM")
    verb.add_argument("--user", default="", help="goes with --password-file")
    verb.add_argument("--password-file", metavar="FILE")
    verb.add_argument("--token-file", metavar="FILE")
    verb.add_argument("--creds", metavar="FILE", help="a .creds file, or one with an nkey's seed")


def given_relay(args: Namespace) -> "Relay":
    from corral.channel.relays import parse_login, parse_relay

    login = parse_login(
        user=args.user,
        password=_read(args.password_file, "--password-file"),
        token=_read(args.token_file, "--token-file"),
        creds=_read(args.creds, "--creds"),
    )
    return parse_relay(args.servers, login, _read(args.ca, "--ca"))


def _read(path: str | None, option: str) -> str:
    """Never names the path, which may be the secret itself, typed there by mistake."""
    if path is None:
        return ""
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_FILE + 1)
        if text.strip() and len(text) <= _MAX_FILE:
            return text
        cause = "it is empty, or over 64 KiB"
    except (OSError, UnicodeError) as error:
        cause = str(error.strerror) if isinstance(error, OSError) else "it is not UTF-8 text"
    raise CorralError("bad_file", f"The file for {option} cannot be used: {cause}. Check it.")
