"""What the owner's side asks of any host. A host knows nothing of owners, wallets or names.

A daemon's place on a host is its *slot*. Every method can be repeated with the same slot, however
an earlier call ended, and raises `CorralError` in words of our own.
"""

import re
import secrets
import unicodedata
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from corral.hosts.build import Build

Progress = Callable[[str], None]
AskSecret = Callable[[str], Awaitable[str | None]]  # prompt; None gives up
Part = Literal["workspace", "state"]  # of a daemon's home


def new_slot(name: str) -> str:
    """Recognisable, unique, and of letters that mean nothing to a shell or a unit file."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    stem = "-".join(re.findall(r"[a-z0-9]+", plain))[:14].strip("-")
    return f"{stem or 'agent'}-{secrets.token_hex(4)}"


class Needs(Struct, frozen=True):
    build: Build
    pixi: bool = False
    workspace_bytes: int = 0


class Host(Protocol):
    address: str  # these two open this host again
    python: str

    async def reach(self) -> None:
        """Log in, asking whatever has to be asked. Every other method does so too."""

    async def check(self, needs: Needs) -> list[str]:
        """Refuse what is bound to fail, changing nothing. Gives what the owner should know."""

    def steps(self, needs: Needs) -> list[str]:
        """What `provide` reports, in order."""

    async def provide(self, slot: str, needs: Needs, progress: Progress) -> None:
        """Leave a daemon running, and kept running. One that is there already is left alone."""

    async def pairing_code(self, slot: str) -> str:
        """A new single-use code, with a route that this computer can dial."""

    async def fill(self, slot: str, archive: Path) -> None:
        """Unpack a .tar.gz into the workspace, as the harness's user."""

    async def upgrade(self, slot: str, build: Build, progress: Progress) -> bool:
        """False if it ran this build already. If the new daemon does not start, the old one is
        put back and the error is `rolled_back`."""

    async def settle(self, slot: str) -> None:
        """The upgrade is good: let go of the build before it."""

    async def roll_back(self, slot: str) -> bool:
        """Undo an upgrade that has not been settled. False if there is none."""

    async def remove(self, slot: str, keep: Sequence[Part], *, retrying: bool = False) -> str:
        """Gives where the kept parts are now, if any. `retrying` spares what was downloaded."""

    async def aclose(self) -> None: ...
