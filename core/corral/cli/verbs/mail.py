"""mail open."""

from argparse import Namespace
from pathlib import Path

from corral.cli.terminal import Result, Verbs, fields


def _open(args: Namespace) -> Result:
    from corral.hermes.saved import open_saved

    envelope, text = open_saved(args.file, args.identity, args.directory)
    heading = fields([("From", envelope.sender), ("To", envelope.to)])
    value = {"from": envelope.sender, "to": envelope.to, "text": text}
    return Result(value, f"{heading}\n\n{text}")


def add(verbs: Verbs) -> Verbs:
    """The group, for other mail verbs to join."""
    mail = verbs.group("mail", "Hermes mail between ENS names")
    verb = mail.add(
        "open",
        _open,
        "verify and open a saved direct message, offline",
        "corral mail open message.json --as bob.json --directory names.json",
    )
    verb.add_argument("file", metavar="FILE", type=Path)
    verb.add_argument(
        "--as", dest="identity", type=Path, required=True, help='JSON: {"name", "secretKey"}'
    )
    verb.add_argument(
        "--directory", type=Path, required=True, help='JSON: ENS name to {"addr", "hermes.pubkey"}'
    )
    return mail
