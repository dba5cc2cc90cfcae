"""`corral` with a verb. It can do all that the window can."""

from collections.abc import Callable, Sequence
from pathlib import Path

from corral import __version__
from corral.cli.terminal import Parser, Verbs, run
from corral.cli.verbs import (
    agents,
    audit,
    calls,
    clusters,
    computer,
    deploy,
    devices,
    kairence,
    keys,
    leases,
    mail,
    memory,
    money,
    nudges,
    overview,
    payees,
    policy,
    recovery,
    registry,
    rekey,
    relays,
    requests,
    sandbox,
    settings,
    signers,
    skills,
    work,
)

OpenWindow = Callable[[Path, str | None], int]
_EPILOG = """\
Without a command, Corral opens its window. `corral demo` is the quickest way to see it.
`corral COMMAND --help` has examples. Every command takes --json.

environment:
  CORRAL_HOME             moves the data folder
  CORRAL_PASSPHRASE_FILE  a file that holds the vault's passphrase, for scripts
"""


def parser(open_window: OpenWindow) -> Parser:
    root = Parser(prog="corral", description="Control agents that hold money.", epilog=_EPILOG)
    root.add_argument("--version", action="version", version=f"Corral {__version__}")
    verbs = Verbs(root)
    sandbox.add_demo(verbs, open_window)
    for subject in (
        overview,
        requests,
        agents,
        deploy,
        leases,
        money,
        payees,
        policy,
        audit,
        memory,
        recovery,
        computer,
        skills,
        work,
        calls,
        mail,
        registry,
        clusters,
        kairence,
        keys,
        signers,
        devices,
        rekey,
        nudges,
        settings,
        relays,
        sandbox,
    ):
        subject.add(verbs)
    return root


def main(argv: Sequence[str], open_window: OpenWindow) -> int:
    return run(parser(open_window), argv)
