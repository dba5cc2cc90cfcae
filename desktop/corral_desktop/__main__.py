"""`corral`: the window with no arguments, the CLI with any. Neither loads the other."""

import sys
from pathlib import Path


def open_window(home: Path, passphrase: str | None) -> int:
    """Show the window until it is closed. Given a passphrase, it unlocks by itself."""
    from corral_desktop.app import run

    return run(home, passphrase)


def main() -> int:
    if sys.argv[1:]:
        from corral.cli.owner import main as command

        return command(sys.argv[1:], open_window)
    from corral.owner.home import default_home

    return open_window(default_home(), None)


if __name__ == "__main__":
    sys.exit(main())
