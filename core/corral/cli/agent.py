"""`corral-agent`: the daemon, and the harness's way to ask it for things."""

import sys

from corral import __version__
from corral.cli import completion
from corral.cli.agent_verbs import daemon, pairing, skills, starter, wallet
from corral.cli.terminal import Parser, Verbs, run


def parser() -> Parser:
    root = Parser(
        prog="corral-agent",
        description="Runs an agent's daemon, and lets the agent's program ask it for things.",
        epilog="CORRAL_AGENT_HOME moves the daemon's folder.",
    )
    root.add_argument("--version", action="version", version=f"Corral {__version__}")
    verbs = Verbs(root)

    for subject in (daemon, pairing, wallet, skills, starter):
        subject.add(verbs)
    completion.add(verbs, root)
    return root


def main() -> int:
    if sys.platform == "win32":
        sys.exit("An agent's daemon does not run on Windows. Use a Linux machine, or WSL.")
    return run(parser(), sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
