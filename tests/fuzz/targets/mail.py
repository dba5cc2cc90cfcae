"""What other agents write, signed and encrypted as a sender would: Hermes, and A2A within it."""

from base64 import b64decode, urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress

from msgspec import json

from corral.agent.work import a2a_wire, deal
from corral.hermes import biomes, bodies, envelopes, manifests, souls, wire
from corral.hermes.cards import biome_of, card_of
from corral.hermes.identity import Identity
from corral.hermes.saved import open_saved
from corral.keys.evm import EvmKey
from fuzz.target import ADDRESS, SIGNER, joined, saved, split, target

ANN, BOB = Identity.derive("ann.eth", SIGNER), Identity.derive("bob.eth", EvmKey(b"\2" * 32))
ROOT = "0x" + "ab" * 32
LETTER = envelopes.seal(ANN, BOB.card, "hi", 1, envelopes.Links(reply_to=ROOT, thread="t"))
BIOME = biomes.create(ANN, "room.eth", {BOB.name: BOB.pubkey}, 1, rules={"a": [1.5]})
REVISED = biomes.revise(ANN, BIOME, 2, past={BOB.name: {1: BIOME.key}})
TERMS = deal.Terms("1", ADDRESS, "5", ADDRESS)


def _signed(data):
    """With Ann's signature on whatever it has become, where it can bear one."""
    with suppress(ValueError, RecursionError, wire.Rejected):
        return ANN.signed({n: v for n, v in json.decode(data, type=dict).items() if n != "sig"})
    return data


@target(LETTER)
def envelope(data):
    read, signer = envelopes.read(_signed(data))
    envelopes.check_time(read, 1, 1)
    return envelopes.open_direct(read, signer, ANN.card, BOB.name, BOB)


@target(BIOME.blob, REVISED.blob)
def biome(data):
    doc, _ = biomes.read(_signed(data))
    biomes.check(doc, envelopes.BiomeRef("room.eth", doc.version, ROOT), ANN.name)
    return biomes.unwrap(doc, BOB.name, BOB), biomes.shared_past(doc, BOB.name, BOB)


@target(json.encode({1: BIOME.key}), wire.b64(BIOME.key))
def biome_keys(data):
    wraps = {BOB.name: wire.lock(ANN.key_for(BOB.pubkey), data)}
    extra = {"past" if data[:1] == b"{" else "wraps": wraps}
    return biome(biomes.create(ANN, "room.eth", {}, 1, version=2, extra=extra).blob)


_SEALED = json.decode(
    manifests.seal(ANN, BIOME.key, [manifests.Entry(1, "a", ROOT)], 1, direct=False)
)


@target(wire.unlock([BIOME.key], b64decode(_SEALED["nonce"]), b64decode(_SEALED["ciphertext"])))
def history(data):
    blob = json.encode(_SEALED | wire.lock(BIOME.key, _signed(data)))
    return manifests.unseal(blob, [BIOME.key], ANN.name, [ADDRESS])


@target(souls.seal_anima(ANN, "me", 1))
def anima(data):
    return souls.open_anima(_signed(data), ANN)


@target(souls.seal_animus(ANN, "room.eth", BIOME.key, "us", 1))
def animus(data):
    return souls.open_animus(_signed(data), BIOME.doc, [ADDRESS], [BIOME.key])


_RECORDS = ANN.records(ADDRESS) | BIOME.records


@target("\n".join(_RECORDS.values()), text=True)
def ens_records(text):
    records = dict(zip(_RECORDS, text.split("\n"), strict=False))
    return card_of(ANN.name, records), biome_of("room.eth", records)


_READER = json.encode({"name": BOB.name, "secretKey": BOB.secret})


@target(joined(LETTER, _READER, json.encode({ANN.name: _RECORDS})))
def saved_mail(data):
    return open_saved(*map(saved, ("letter", "reader", "names"), split(data, 3)))


_BODIES = [
    bodies.Request("a", "b", "c", 5, ("d",)),
    bodies.Verdict("a", "b", "c", bodies.Vote.AGREE, "d"),
    bodies.Stage("started", "a", bodies.StageMeta("a", ["b"], "c", "d", bodies.Vote.ABSTAIN)),
    bodies.FinalResponse("a", "b", bodies.Tally(1, 2, 3)),
]


@target(*map(bodies.encode, _BODIES), text=True)
def body(text):
    bodies.readable(text)
    if read := bodies.decode(text):
        assert bodies.decode(bodies.encode(read)) == read
    return read


@target(
    a2a_wire.submit("t", deal.Order("m", "skill", "text", TERMS)),
    a2a_wire.update(1, "t", deal.Standing(price=TERMS, note="n", result="r")),
    refusals=(ValueError,),
    text=True,
)
def a2a_task(text):
    if not (rpc := deal.read_rpc(text)):
        return None
    return a2a_wire.read_update(rpc.result) if rpc.result else a2a_wire.read_message(rpc.params)


_CARD = a2a_wire.card(ANN.name, SIGNER.secret, [("skill", "about", TERMS)])


@target(a2a_wire.card_reply(1, _CARD), refusals=(ValueError,), text=True)
def a2a_card(text):
    rpc = deal.read_rpc(text)
    return a2a_wire.read_card(rpc.result, ANN.name, ADDRESS.lower()) if rpc and rpc.result else None


@target(urlsafe_b64decode(_CARD["signatures"][0]["protected"] + "=="), refusals=(ValueError,))
def a2a_card_header(data):
    protected = urlsafe_b64encode(data).decode().rstrip("=")
    card = _CARD | {"signatures": [_CARD["signatures"][0] | {"protected": protected}]}
    return a2a_wire.read_card(card, ANN.name, ADDRESS.lower())
