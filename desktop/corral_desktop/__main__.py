"""`corral`: the window with no arguments, the CLI with a verb. Neither loads the other."""

import sys
from pathlib import Path
from typing import Protocol


class _OpenWindow(Protocol):
    def __call__(self, home: Path, passphrase: str | None, *, to_tray: bool = False) -> int: ...


def open_window(home: Path, passphrase: str | None, *, to_tray: bool = False) -> int:
    """Show the window until it is closed. Given a passphrase, it unlocks by itself."""
    from corral_desktop.app import run

    return run(home, passphrase, to_tray=to_tray)


def main(window: _OpenWindow = open_window) -> int:
    from corral.owner.home import default_home

    match sys.argv[1:]:
        case []:
            return window(default_home(), None)
        case ["--tray"]:
            return window(default_home(), None, to_tray=True)
        case ["--tray", home] if not home.startswith("-"):
            return window(Path(home).absolute(), None, to_tray=True)
    from corral.cli.owner import main as command

    return command(sys.argv[1:], window)


if __name__ == "__main__":
    sys.exit(main())
