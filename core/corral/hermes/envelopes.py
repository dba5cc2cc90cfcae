"""Signed, encrypted messages: to one name, or to a biome."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field, to_builtins

from corral.hermes import wire
from corral.hermes.identity import Card, Identity, Keyring
from corral.hermes.wire import Key, Name, Nonce, Rejected, Root, Whole

MAX_TEXT = 128 * 1024
MAX_ENVELOPE = 256 * 1024
MAX_THREAD = 256
_AHEAD = 600
_BEHIND = 7 * 86400


class BiomeRef(Struct, frozen=True):
    name: Name
    version: Whole
    root: Root


class Links(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    reply_to: Root | None = None
    context: Root | None = None
    history: Root | None = None
    thread: Annotated[str, Meta(max_length=MAX_THREAD)] | None = None


class Envelope(Links, frozen=True, kw_only=True):
    v: Literal[2]
    sender: Name = field(name="from")
    to: Name
    ts: Whole
    nonce: Nonce
    ciphertext: bytes
    ephemeral_pub_key: Key | None = None
    biome: BiomeRef | None = None


_NO_LINKS = Links()


def seal(
    me: Identity,
    to: Card | tuple[BiomeRef, bytes],
    text: str,
    ts: int,
    links: Links = _NO_LINKS,
    nonce: bytes | None = None,
) -> bytes:
    """`to` is an agent, or a biome's version with its key."""
    if isinstance(to, Card):
        key = me.key_for(to.pubkey)
        address = {"to": to.name, "ephemeralPubKey": wire.b64(me.pubkey)}
    else:
        key = to[1]
        address = {"to": to[0].name, "biome": to_builtins(to[0])}
    body = wire.lock(key, wire.from_text(text, MAX_TEXT), nonce)
    return me.signed({"v": 2, "from": me.name, "ts": ts, **address, **body, **to_builtins(links)})


def read(blob: bytes) -> tuple[Envelope, str]:
    """The envelope and the address that signed it. Nothing says yet whose address that is."""
    if len(blob) > MAX_ENVELOPE:
        raise Rejected("oversized")
    envelope, fields = wire.parse(blob, Envelope)
    if (envelope.biome is None) == (envelope.ephemeral_pub_key is None):
        raise Rejected("malformed")
    return envelope, wire.signer(fields)


def check_time(envelope: Envelope, posted: int, now: float) -> None:
    """Measured from the ledger's time of posting, so that mail may be read at any age."""
    if not posted - _BEHIND <= envelope.ts <= max(posted, now) + _AHEAD:
        raise Rejected("bad_time")


def check_sender(envelope: Envelope, signer: str, sender: Card) -> None:
    if envelope.sender != sender.name or signer != sender.addr:
        raise Rejected("bad_signature")
    if envelope.ephemeral_pub_key not in (None, sender.pubkey):
        raise Rejected("wrong_key")


def open_direct(envelope: Envelope, signer: str, sender: Card, name: str, keys: Keyring) -> str:
    """A box names neither its maker nor its purpose, so anyone can sign an envelope around a key
    wrap or an Anima. Hence the key has to be the sender's own; the caller, who knows the other
    names, sees to it that it is nobody else's."""
    if envelope.to != name or envelope.biome:
        raise Rejected("misaddressed")
    check_sender(envelope, signer, sender)
    if keys.owns(sender.pubkey):
        raise Rejected("wrong_key")
    boxes = keys.keys_for(sender.pubkey)
    return wire.to_text(wire.unlock(boxes, envelope.nonce, envelope.ciphertext))
