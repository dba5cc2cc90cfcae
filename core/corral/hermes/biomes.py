"""Biome documents: the roster, and the room's key wrapped for each member.

Ours add two signed fields that other Hermes readers pass over: `prev`, the root of the version
before, and `past`, earlier keys that the owner chose to share.
"""

import base64
import os
from collections.abc import Collection, Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from corral.hermes import wire
from corral.hermes.envelopes import BiomeRef
from corral.hermes.identity import Identity, Keyring
from corral.hermes.wire import Key, Name, Nonce, Rejected, Root, Whole
from corral.model.errors import CorralError
from corral.model.text import quoted
from corral.stores.zero_g_tree import root_of

MAX_MEMBERS = 2000
MAX_GOAL = 16 * 1024


class Member(Struct, frozen=True):
    ens: Name
    pubkey: Key


class Wrap(Struct, frozen=True):
    ciphertext: bytes
    nonce: Nonce


class BiomeDoc(Struct, frozen=True, rename="camel"):
    v: Literal[1]
    name: Name
    goal: str
    rules: dict[str, Any]
    members: list[Member]
    wraps: dict[str, Wrap]
    owner_ens: Name
    owner_pubkey: Key
    version: Whole
    created_at: Whole
    prev: Root | None = None
    past: dict[str, Wrap] = {}

    @property
    def roster(self) -> dict[str, bytes]:
        return {member.ens: member.pubkey for member in self.members}


class Edition(Struct, frozen=True):
    """One version of a biome, with its key if we hold it."""

    doc: BiomeDoc
    root: str
    blob: bytes
    key: bytes | None

    @property
    def ref(self) -> BiomeRef:
        return BiomeRef(self.doc.name, self.doc.version, self.root)

    @property
    def records(self) -> dict[str, str]:
        return {"biome.root": self.root, "biome.version": str(self.doc.version)}

    def need_key(self) -> bytes:
        if self.key is None:
            raise CorralError(
                "not_in_biome",
                f"This name holds no current key to {self.doc.name}. Ask its owner to add it.",
            )
        return self.key

    def __repr__(self) -> str:
        return f"Edition({self.ref})"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return [("ref", self.ref)]


def create(
    owner: Identity,
    name: str,
    members: Mapping[str, bytes],
    ts: int,
    *,
    goal: str = "",
    rules: Mapping[str, Any] | None = None,
    version: int = 1,
    key: bytes | None = None,
    nonces: Mapping[str, bytes] | None = None,
    withhold: Collection[str] = (),
    extra: Mapping[str, Any] | None = None,
) -> Edition:
    """`members` maps normalised names to public keys. The owner is always one."""
    roster = {owner.name: owner.pubkey, **members} | {owner.name: owner.pubkey}
    if len(roster) > MAX_MEMBERS:
        raise CorralError("too_many", f"A biome holds {MAX_MEMBERS} members. Start another.")
    wire.from_text(goal, MAX_GOAL)
    key, nonces = key or os.urandom(32), nonces or {}
    text = base64.b64encode(key)
    fields = {
        "v": 1,
        "name": name,
        "goal": goal,
        "rules": dict(rules or {}),
        "members": [{"ens": ens, "pubkey": wire.b64(pubkey)} for ens, pubkey in roster.items()],
        "wraps": {
            ens: wire.lock(wire.shared_key(owner.secret, pubkey), text, nonces.get(ens))
            for ens, pubkey in roster.items()
            if ens not in withhold
        },
        "ownerEns": owner.name,
        "ownerPubkey": wire.b64(owner.pubkey),
        "version": version,
        "createdAt": ts,
        **(extra or {}),
    }
    try:
        blob = owner.signed(fields)
    except Rejected:
        raise CorralError("bad_rules", "A biome's rules must be plain JSON. Mend them.") from None
    return Edition(msgspec.convert(fields, BiomeDoc), root_of(blob), blob, key)


def revise(
    owner: Identity,
    current: Edition,
    ts: int,
    *,
    add: Mapping[str, bytes] | None = None,
    remove: Collection[str] = (),
    goal: str | None = None,
    rules: Mapping[str, Any] | None = None,
    rekey: bool = True,
    withhold: Collection[str] = (),
    past: Mapping[str, Mapping[int, bytes]] | None = None,
) -> Edition:
    """The next version. Adding a member again replaces its key.

    `past` holds, for a member, the earlier keys by version that it is to have. `rekey=False`
    keeps the key, which is how a newcomer that runs Hermes itself gets the recent past; it is
    overruled whenever a key leaves the roster. Those in `withhold` stay on it but get no key.
    """
    doc, add = current.doc, add or {}
    if doc.owner_ens != owner.name:
        raise CorralError("not_owner", f"Only {quoted(doc.owner_ens)} can change {doc.name}.")
    if owner.name in remove:
        raise CorralError("owner_stays", "A biome's owner cannot be removed. Leave it out.")
    before, gone = doc.roster, set(remove)
    roster = {ens: key for ens, key in {**before, **add}.items() if ens not in gone}
    roster[owner.name] = owner.pubkey
    keep = not rekey and not withhold and before.items() <= roster.items()
    extra: dict[str, Any] = {"prev": current.root}
    if past:
        extra["past"] = {
            ens: wire.lock(owner.key_for(roster[ens]), msgspec.json.encode(dict(keys)))
            for ens, keys in past.items()
        }
    return create(
        owner,
        doc.name,
        roster,
        ts,
        goal=doc.goal if goal is None else goal,
        rules=doc.rules if rules is None else rules,
        version=doc.version + 1,
        key=current.need_key() if keep else None,
        withhold=withhold,
        extra=extra,
    )


def read(blob: bytes) -> tuple[BiomeDoc, str]:
    """The document and the address that signed it."""
    doc, fields = wire.parse(blob, BiomeDoc)
    if len(doc.members) > MAX_MEMBERS:
        raise Rejected("oversized")
    if len(doc.roster) != len(doc.members):
        raise Rejected("malformed")
    return doc, wire.signer(fields)


def check(doc: BiomeDoc, ref: BiomeRef, owner: str) -> None:
    """Against what ENS says of the biome, and its pinned owner."""
    if doc.name != ref.name:
        raise Rejected("misaddressed")
    if doc.version != ref.version:
        raise Rejected("wrong_version")
    if doc.owner_ens != owner or owner not in doc.roster:
        raise Rejected("wrong_owner")


def _unwrapped(doc: BiomeDoc, wrap: Wrap | None, keys: Keyring) -> bytes | None:
    if wrap is None:
        return None
    try:
        return wire.unlock(keys.keys_for(doc.owner_pubkey), wrap.nonce, wrap.ciphertext)
    except Rejected:
        return None


def unwrap(doc: BiomeDoc, name: str, keys: Keyring) -> bytes | None:
    text = _unwrapped(doc, doc.wraps.get(name), keys)
    try:
        key: bytes | None = None if text is None else msgspec.convert(wire.to_text(text), Key)
    except ValueError:
        raise Rejected("malformed") from None
    return key


def shared_past(doc: BiomeDoc, name: str, keys: Keyring) -> dict[int, bytes]:
    text = _unwrapped(doc, doc.past.get(name), keys)
    try:
        past = msgspec.json.decode(text, type=dict[Whole, Key]) if text else {}
    except ValueError:
        raise Rejected("malformed") from None
    return {version: key for version, key in past.items() if version < doc.version}
