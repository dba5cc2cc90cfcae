"""Opening mail and re-keying beside their bare cryptography, and from block to delivered."""

import asyncio
import base64
import os
import statistics
import time

from coincurve import PrivateKey, PublicKey
from measuring import Row, in_turns, milliseconds
from nacl import public

from corral.hermes import biomes, envelopes, wire
from corral.hermes.identity import Identity
from corral.keys.evm import EvmKey
from corral.ledgers.evm import inbox
from support.anvil import running_anvil
from support.ens import open_town

HERMES_MEAN_WAIT = 1500


def _row(work, ours, bare):
    took = in_turns(1, ours=lambda: milliseconds(ours), bare=lambda: milliseconds(bare))
    return Row(work, took["ours"], "bare signatures and boxes", took["bare"], "ms", 2)


def _opening(alice, bob):
    blob, card = envelopes.seal(alice, bob.card, "x" * 200, 1), alice.card
    envelope, _ = envelopes.read(blob)
    signature = PrivateKey().sign_recoverable(wire.personal_hash(blob), hasher=None)
    keys = public.PrivateKey(bob.secret), public.PublicKey(alice.pubkey)

    def ours():
        for _ in range(10_000):
            envelopes.open_direct(*envelopes.read(blob), card, bob.name, bob)

    def bare():
        for _ in range(10_000):
            PublicKey.from_signature_and_message(signature, wire.personal_hash(blob), hasher=None)
            public.Box(*keys).decrypt(envelope.ciphertext, envelope.nonce)

    return _row("Opening 10,000 envelopes", ours, bare)


def _rekeying(owner):
    keys = [public.PrivateKey.generate().public_key for _ in range(1000)]
    members = {f"agent{n}.example.eth": bytes(key) for n, key in enumerate(keys)}
    first, secret = biomes.create(owner, "room.eth", members, 1), public.PrivateKey(owner.secret)

    def bare():
        text = base64.b64encode(os.urandom(32))
        for key in keys:
            public.Box(secret, key).encrypt(text)
        PrivateKey().sign_recoverable(wire.personal_hash(first.blob), hasher=None)

    return _row("Re-keying 1,000 members", lambda: biomes.revise(owner, first, 2), bare)


async def _delivery(town, alice, label, **options):
    bob, heard, took = await town.person(label, **options), asyncio.Queue(), []
    bob.listen(lambda _: heard.put_nowait(time.monotonic()))
    for number in range(15):
        blob = envelopes.seal(alice.me, bob.me.card, "hello", int(time.time()))
        post = inbox.post(town.settings.inbox, bob.me.name, await bob.office.blobs.put(blob))
        fields = post.fields() | {"from": town.anvil.call("eth_accounts")[0]}
        await asyncio.sleep(0.02 + 0.007 * number)
        begun = time.monotonic()
        town.anvil.call("eth_sendTransaction", fields)
        took.append(1000 * (await heard.get() - begun))
    work = f"Block to delivered, {label}, mean (worst {max(took):.0f} ms)"
    return Row(work, statistics.mean(took), "Hermes's mean wait", HERMES_MEAN_WAIT, "ms", 0.1)


async def rows(folder):
    alice, bob = (Identity.derive(name, EvmKey.generate()) for name in ("alice.eth", "bob.eth"))
    yield _opening(alice, bob)
    yield _rekeying(alice)
    with running_anvil() as anvil:
        async with open_town(folder, anvil) as town:
            sender = await town.person("alice")
            yield await _delivery(town, sender, "subscribed")
            yield await _delivery(town, sender, "polling", subscribe=False)
