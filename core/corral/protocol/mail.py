"""Handing a daemon its name, and asking how its mail stands."""

import hashlib
from typing import Annotated

from msgspec import Meta, Struct, json

from corral.model.mail import MailNetwork
from corral.model.stores import Credentials
from corral.protocol.messages import Authority, Command, Count, Short


class Contact(Struct, frozen=True):
    """A name's public keys, on the owner's word."""

    name: Short
    addr: Short
    pubkey: bytes


class MailKeys(Struct, frozen=True):
    wallet: bytes  # of this epoch only
    secrets: dict[int, bytes]  # box secrets by epoch: the earlier ones open old mail

    def __repr__(self) -> str:
        return "MailKeys(...)"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return []


class SetUpMail(Command, frozen=True, kw_only=True):
    """All that a daemon is told about mail. Each one replaces the last."""

    name: Short
    keys: MailKeys
    settings: MailNetwork
    credentials: Credentials | None = None
    owner: Short  # the owner's ENS name
    fleet: tuple[Contact, ...] = ()  # the owner and its agents
    accepted: tuple[Contact, ...] = ()  # others, whose changed keys the owner has accepted
    biomes: tuple[Short, ...] = ()  # the owner's, with this agent on the roster

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.encode(self)).hexdigest()


class AskMail(Command, frozen=True):
    """Answered with a `MailState`."""

    authority = Authority.DEVICE


class MailState(Struct, frozen=True):
    held: Count = 0  # posts that wait for a changed key to be accepted
    changed: Annotated[tuple[Short, ...], Meta(max_length=100)] = ()  # whose keys those are
    dropped: Annotated[dict[Short, Count], Meta(max_length=100)] = {}


def groups_of(name: str) -> str:
    """The one name that an agent's mail wallet holds. Its own groups are subnames of it."""
    return f"groups.{name}"
