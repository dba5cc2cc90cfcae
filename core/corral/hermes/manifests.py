"""History and context: signed lists of messages, encrypted, each linked to the one before."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct, field, to_builtins

from corral.hermes import wire
from corral.hermes.identity import Identity
from corral.hermes.wire import Name, Nonce, Rejected, Root, Whole
from corral.model.errors import CorralError

MAX_ENTRIES = 100
MAX_DEPTH = 1024
Kind = Literal["history", "context"]


class Entry(Struct, frozen=True, omit_defaults=True):
    ts: Whole
    sender: Name = field(name="from")
    root: Root = field(name="rootHash")
    thread: str | None = None
    body: str | None = None


class Manifest(Struct, frozen=True, rename="camel"):
    v: Literal[1]
    kind: Kind
    entries: Annotated[list[Entry], Meta(max_length=MAX_ENTRIES)]
    created_by: Name
    created_at: Whole
    prev: Root | None = None


class _Sealed(Struct):
    v: Literal[1]
    alg: Literal["nacl-secretbox", "nacl-box"]
    nonce: Nonce
    ciphertext: bytes


def seal(
    me: Identity,
    key: bytes,
    entries: Sequence[Entry],
    ts: int,
    *,
    direct: bool,
    kind: Kind = "history",
    prev: str | None = None,
    nonce: bytes | None = None,
) -> bytes:
    """`key` is a biome's, or if `direct`, `me.key_for` the peer."""
    if len(entries) > MAX_ENTRIES:
        raise CorralError("too_many", f"A manifest lists {MAX_ENTRIES} messages. Choose fewer.")
    listed = to_builtins(list(entries))
    fields = wire.present(
        v=1, kind=kind, entries=listed, createdBy=me.name, createdAt=ts, prev=prev
    )
    box = {"alg": "nacl-box", "ephemeralPubKey": wire.b64(me.pubkey)}
    header = box if direct else {"alg": "nacl-secretbox"}
    return wire.canonical({"v": 1, **header, **wire.lock(key, me.signed(fields), nonce)})


def unseal(blob: bytes, keys: Iterable[bytes], author: str, signers: Collection[str]) -> Manifest:
    """The keys come from the conversation, never from the blob's own `ephemeralPubKey`."""
    sealed, _ = wire.parse(blob, _Sealed)
    manifest, fields = wire.parse(wire.unlock(keys, sealed.nonce, sealed.ciphertext), Manifest)
    if manifest.created_by != author:
        raise Rejected("bad_signature")
    wire.check_signer(fields, signers)
    return manifest


async def walk(
    head: str,
    fetch: Callable[[str], Awaitable[bytes]],
    keys: Collection[bytes],
    author: str,
    signers: Collection[str],
) -> AsyncIterator[Entry]:
    """One author's chain, newest first. It ends where a key that we were never given begins."""
    seen: set[str] = set()
    root: str | None = head
    while root:
        if root in seen or len(seen) == MAX_DEPTH:
            raise Rejected("bad_chain")
        seen.add(root)
        try:
            manifest = unseal(await fetch(root), keys, author, signers)
        except Rejected as error:
            if error.code == "unreadable":
                return
            raise
        for entry in manifest.entries:
            yield entry
        root = manifest.prev
