"""The Anima, which an agent alone reads, and the Animus, which a biome's members read."""

from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct

from corral.hermes import wire
from corral.hermes.biomes import BiomeDoc
from corral.hermes.envelopes import MAX_TEXT
from corral.hermes.identity import Identity
from corral.hermes.wire import Key, Name, Nonce, Rejected, Whole


class _Soul(Struct, rename="camel"):
    v: Literal[1]
    owner_addr: str
    ciphertext: bytes
    nonce: Nonce
    created_at: Whole


class _Anima(_Soul):
    ens: Name
    owner_pubkey: Key


class _Animus(_Soul):
    biome_name: Name
    owner_ens: Name


def _seal(me: Identity, key: bytes, text: str, ts: int, nonce: bytes | None, **more: str) -> bytes:
    body = wire.lock(key, wire.from_text(text, MAX_TEXT), nonce)
    return me.signed({"v": 1, "ownerAddr": me.wallet.address, "createdAt": ts, **body, **more})


def seal_anima(me: Identity, text: str, ts: int, nonce: bytes | None = None) -> bytes:
    key = me.key_for(me.pubkey)
    return _seal(me, key, text, ts, nonce, ens=me.name, ownerPubkey=wire.b64(me.pubkey))


def open_anima(blob: bytes, me: Identity, earlier: Collection[str] = ()) -> str:
    """`earlier` are the addresses that the agent signed with in other epochs."""
    anima, fields = wire.parse(blob, _Anima)
    if anima.ens != me.name:
        raise Rejected("misaddressed")
    wire.check_signer(fields, [me.wallet.address, *earlier])
    if anima.owner_pubkey not in me.pubkeys:
        raise Rejected("wrong_key")
    keys = me.keys_for(anima.owner_pubkey)
    return wire.to_text(wire.unlock(keys, anima.nonce, anima.ciphertext))


def seal_animus(
    owner: Identity, biome: str, key: bytes, text: str, ts: int, nonce: bytes | None = None
) -> bytes:
    return _seal(owner, key, text, ts, nonce, biomeName=biome, ownerEns=owner.name)


def open_animus(blob: bytes, doc: BiomeDoc, owner: Collection[str], keys: Iterable[bytes]) -> str:
    """`owner` are the addresses of the biome's owner, never the one that the Animus names."""
    animus, fields = wire.parse(blob, _Animus)
    if animus.biome_name != doc.name:
        raise Rejected("misaddressed")
    if animus.owner_ens != doc.owner_ens:
        raise Rejected("wrong_owner")
    wire.check_signer(fields, owner)
    return wire.to_text(wire.unlock(keys, animus.nonce, animus.ciphertext))
