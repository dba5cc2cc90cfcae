"""`corral` with a verb. It can do all that the window can."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from corral import __version__
from corral.cli import completion
from corral.cli.terminal import Parser, Verbs, run
from corral.cli.verbs import sandbox

OpenWindow = Callable[[Path, str | None], int]
# Modules of `corral.cli.verbs`, in the order of the help.
_SUBJECTS = (
    "overview",
    "requests",
    "agents",
    "deploy",
    "leases",
    "money",
    "payees",
    "policy",
    "audit",
    "memory",
    "recovery",
    "computer",
    "skills",
    "work",
    "calls",
    "mail",
    "registry",
    "clusters",
    "kairence",
    "keys",
    "signers",
    "devices",
    "rekey",
    "nudges",
    "settings",
    "desktop",
    "relays",
    "sandbox",
)
_EPILOG = """\
Without a command, Corral opens its window. `corral demo` is the quickest way to see it.
`corral --tray [DIR]` starts it in the tray, on the usual data folder or on DIR.
`corral COMMAND --help` has examples. Every command takes --json.

environment:
  CORRAL_HOME             moves the data folder
  CORRAL_PASSPHRASE_FILE  a file that holds the vault's passphrase, for scripts
"""


def parser(open_window: OpenWindow, wanted: str = "") -> Parser:
    """With `wanted`, the verbs after that one are left out, and so are their imports."""
    root = Parser(prog="corral", description="Control agents that hold money.", epilog=_EPILOG)
    root.add_argument("--version", action="version", version=f"Corral {__version__}")
    verbs = Verbs(root)
    sandbox.add_demo(verbs, open_window)
    for subject in _SUBJECTS:
        if wanted in verbs:
            return root
        import_module(f"corral.cli.verbs.{subject}").add(verbs)
    completion.add(verbs, root)
    return root


def main(argv: Sequence[str], open_window: OpenWindow) -> int:
    return run(parser(open_window, *argv[:1]), argv)
