"""What this computer knows of the owner's names and biomes. Quick to import, and all public."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, json
from msgspec.structs import replace

from corral.model.errors import CorralError
from corral.model.mail import MailNetwork
from corral.owner.context import Owner
from corral.protocol.mail import Contact

if TYPE_CHECKING:
    from corral.keys.owner import OwnerKeys


class Setup(Struct, frozen=True):
    settings: MailNetwork
    parent: str
    name: str  # the owner's own
    credentials: bytes = b""  # the store's, sealed by the words

    @property
    def place(self) -> str:
        """Differs between setups that have no name in common."""
        settings = self.settings
        parts = settings.network.chain_id, settings.registry, settings.inbox, self.name
        return hashlib.sha256(json.encode(parts).lower()).hexdigest()[:16]


class Named(Struct, frozen=True):
    name: str
    epoch: int  # whose keys ENS was given


class Index(Struct, frozen=True):
    """It only grows, so any two copies merge without loss."""

    version: int = 1
    agents: dict[str, Named] = {}  # by agent id
    biomes: tuple[str, ...] = ()  # those that the owner made

    def merged(self, other: "Index") -> "Index":
        both = sorted([*self.agents.items(), *other.agents.items()], key=lambda each: each[1].epoch)
        return Index(
            1, dict(sorted(dict(both).items())), tuple(sorted({*self.biomes, *other.biomes}))
        )


class Book(Struct, frozen=True):
    setup: Setup
    index: Index = Index()
    accepted: dict[str, Contact] = {}
    handed: dict[str, str] = {}  # agent id -> a mark of the last `SetUpMail` that it took


def book(owner: Owner) -> Book | None:
    """None until mail is set up."""
    return next(iter(owner.store.fact("mail", list[Book], [])), None)


def need_book(owner: Owner) -> Book:
    if found := book(owner):
        return found
    raise CorralError("no_mail", "Mail is not set up yet. Run `corral name setup` first.")


def save(owner: Owner, new: Book) -> None:
    owner.store.save_fact("mail", [new])


def note(
    owner: Owner,
    index: Index | None = None,
    *,
    accepted: dict[str, Contact] | None = None,
    handed: dict[str, str] | None = None,
) -> Book:
    """Add to the book as it is now: another process may have written to it."""
    with owner.store.writing():
        old = need_book(owner)
        new = replace(
            old,
            index=old.index.merged(index or Index()),
            accepted=old.accepted | (accepted or {}),
            handed=old.handed | (handed or {}),
        )
        save(owner, new)
    return new


def gone(owner: Owner) -> set[str]:
    """The names of agents that are no longer in this computer's fleet."""
    fleet = {agent.id for agent in owner.store.agents()}
    return {named.name for key, named in need_book(owner).index.agents.items() if key not in fleet}


def archive_path(owner: Owner, setup: Setup) -> Path:
    return owner.home / "mail" / f"{setup.place}.db"


def archive_key(keys: "OwnerKeys") -> bytes:
    return keys.derive("mail-archive")


def full_name(setup: Setup, typed: str) -> str:
    """One word stands for that subname of the owner's name. Not yet normalised."""
    return typed if "." in typed else f"{typed.strip()}.{setup.parent}"
