import base64
import json
from pathlib import Path

import msgspec
import pytest
import rfc8785
from hypothesis import given, settings
from hypothesis import strategies as st

from corral.cli.terminal import Parser, Verbs, run
from corral.cli.verbs import mail
from corral.hermes import biomes, envelopes, manifests, souls, wire
from corral.hermes.identity import Identity, box_secret, fingerprint
from corral.keys.evm import EvmKey
from corral.ledgers.evm.ens_names import namehash, normalise
from corral.model.errors import CorralError
from corral.stores.zero_g_tree import root_of

VECTORS = Path(__file__).parents[3] / "shared/data/hermes"
unb64 = base64.b64decode


def vectors(name):
    if not VECTORS.is_dir():
        pytest.skip("The Hermes vectors are not in ../shared/data/hermes.")
    return json.loads((VECTORS / f"{name}.json").read_bytes())


def person(name, seed):
    return Identity.derive(name, EvmKey(bytes([seed]) * 32))


@pytest.fixture
def people():
    return {
        name: Identity.derive(name, EvmKey(bytes.fromhex(keys["walletKey"][2:])))
        for name, keys in vectors("keys")["identities"].items()
    }


@pytest.fixture
def blobs():
    return {root: text.encode() for root, text in vectors("blobs").items()}


def test_keys_names_and_roots(people, blobs):
    keys, inbox = vectors("keys"), vectors("scenario")["inbox"]["address"]
    for name, listed in keys["identities"].items():
        assert people[name].records(inbox).items() <= listed.items()
        assert "0x" + namehash(name).hex() == listed["namehash"]
    for case in keys["keygen"][:4]:
        wallet = EvmKey(bytes.fromhex(case["walletKey"][2:]))
        version = int(case["message"].rpartition("v")[2])
        assert box_secret(wallet, version) == unb64(case["secretKey"])
        assert Identity.derive("a.eth", wallet, version).pubkey == unb64(case["publicKey"])
    assert all(root_of(blob) == root for root, blob in blobs.items())


def test_canonical_vectors():
    for case in vectors("canonical")["cases"]:
        value = json.loads(case["inputJson"])
        if "9007199254740993" in case["inputJson"] or value == "\ud800":
            with pytest.raises(wire.Rejected):
                wire.canonical(value)
        else:
            assert wire.canonical(value).decode() == case["canonical"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-(2**53) + 1, 2**53 - 1) | st.text(),
        lambda inner: (
            st.lists(inner) | st.dictionaries(st.text(st.characters(codec="ascii")), inner)
        ),
        max_leaves=8,
    )
)
def test_the_quick_canonical_form_is_rfc_8785(value):
    assert wire.canonical(value) == rfc8785.dumps(value)


def test_envelopes_open_and_come_out_the_same(people, blobs):
    scenario = vectors("scenario")
    for case in scenario["dms"] + scenario["biome"]["messages"]:
        blob = blobs[case["root"]]
        envelope, signer = envelopes.read(blob)
        sender = people[envelope.sender]
        if envelope.biome:
            to = envelope.biome, unb64(case["K"])
            text = wire.unlock([to[1]], envelope.nonce, envelope.ciphertext).decode()
        else:
            reader = people[envelope.to]
            to = reader.card
            text = envelopes.open_direct(envelope, signer, sender.card, reader.name, reader)
        assert text == case["text"]
        links = msgspec.json.decode(blob, type=envelopes.Links)
        assert envelopes.seal(sender, to, text, envelope.ts, links, envelope.nonce) == blob


def test_documents_and_souls_open_and_come_out_the_same(people, blobs):
    scenario, owner = vectors("scenario"), people["owner.example.eth"]
    for case in scenario["biome"]["versions"]:
        doc, signer = biomes.read(blobs[case["root"]])
        assert signer == owner.card.addr
        assert {biomes.unwrap(doc, name, people[name]) for name in doc.roster} == {unb64(case["K"])}
        again = biomes.create(
            *(owner, doc.name, doc.roster, doc.created_at),
            goal=doc.goal,
            rules=doc.rules,
            version=doc.version,
            key=unb64(case["K"]),
            nonces={name: wrap.nonce for name, wrap in doc.wraps.items()},
        )
        assert (again.root, again.blob) == (case["root"], blobs[case["root"]])
    for case in [scenario["anima"], *scenario["animus"]]:
        blob, text = blobs[case["root"]], case["text"]
        fields = json.loads(blob)
        when = fields["createdAt"], unb64(fields["nonce"])
        if "K" in case:
            key = unb64(case["K"])
            assert souls.open_animus(blob, doc, [owner.card.addr], [key]) == text
            assert souls.seal_animus(owner, doc.name, key, text, *when) == blob
        else:
            assert souls.open_anima(blob, people[fields["ens"]]) == text
            assert souls.seal_anima(people[fields["ens"]], text, *when) == blob


async def test_chains_are_walked_and_come_out_the_same(people, blobs):
    async def fetch(root):
        return blobs[root]

    scenario, alice = vectors("scenario"), people["alice.example.eth"]
    author = alice.name, [alice.card.addr]
    keys = [alice.key_for(people["bob.example.eth"].pubkey)]
    keys += [unb64(version["K"]) for version in scenario["biome"]["versions"]]
    for chain in scenario["chains"]:
        entries = [entry async for entry in manifests.walk(chain["head"], fetch, keys, *author)]
        assert msgspec.to_builtins(entries) == chain["entries"]
    sealed = [blob for blob in blobs.values() if blob.startswith(b'{"alg"')]
    assert len(sealed) == 7
    for blob in sealed:
        read, fields = manifests.unseal(blob, keys, *author), json.loads(blob)
        options = {"kind": read.kind, "prev": read.prev, "nonce": unb64(fields["nonce"])}
        options["direct"] = fields["alg"] == "nacl-box"
        assert blob in [
            manifests.seal(alice, key, read.entries, read.created_at, **options) for key in keys
        ]


async def test_a_chain_that_loops_is_refused():
    me, key, root = person("a.eth", 1), bytes(32), "0x" + "11" * 32

    async def fetch(_root):
        return manifests.seal(me, key, [], 1, direct=False, prev=root)

    with pytest.raises(wire.Rejected, match="loops"):
        [_ async for _ in manifests.walk(root, fetch, [key], me.name, [me.card.addr])]


def test_changes_rekey_unless_told_and_the_past_goes_only_to_newcomers():
    owner, a, b, c = (person(f"{name}.eth", n) for n, name in enumerate("oabc", 1))
    first = biomes.create(owner, "room.eth", {a.name: a.pubkey, b.name: b.pubkey}, 1)
    newcomer = {c.name: c.pubkey}
    assert biomes.revise(owner, first, 2, add=newcomer).key != first.key
    assert biomes.revise(owner, first, 2, add=newcomer, rekey=False).key == first.key
    assert biomes.revise(owner, first, 2, add={a.name: c.pubkey}, rekey=False).key != first.key
    second = biomes.revise(
        owner, first, 2, add=newcomer, remove=[b.name], rekey=False, past={c.name: {1: first.key}}
    )
    doc, _ = biomes.read(second.blob)
    assert (doc.version, doc.prev) == (2, first.root)
    assert biomes.unwrap(doc, c.name, c) == second.key != first.key
    assert not any(biomes.unwrap(doc, name, b) for name in [*doc.roster, b.name])
    assert [biomes.shared_past(doc, c.name, who) for who in (c, a)] == [{1: first.key}, {}]
    assert repr(second.key) not in repr(second)
    with pytest.raises(CorralError, match="cannot be removed"):
        biomes.revise(owner, first, 2, remove=[owner.name])


def test_another_spelling_of_a_key_is_the_same_key():
    me = person("a.eth", 1)
    twin = me.pubkey[:31] + bytes([me.pubkey[31] | 0x80])
    assert fingerprint(twin) == fingerprint(me.pubkey) and me.owns(twin)


def test_names_as_people_type_them():
    from ens_normalize import is_ens_normalizable

    assert normalise(" Scout.Example.ETH\n") == "scout.example.eth"
    assert normalise("CAFE\u0301.eth") == "café.eth"
    for name in ("_a.eth", "a$.eth", "-a-.eth", "a-b--c.eth", "a.b--c"):
        assert is_ens_normalizable(name) and normalise(name) == name
    for name in ("", "a..eth", "a b.eth", "a_b.eth", "xn--a.eth", ".eth", "a" * 300, "a\u202e.eth"):
        with pytest.raises(CorralError, match="not an ENS name"):
            normalise(name)


def test_mail_open(tmp_path, capfd):
    alice, bob = person("alice.eth", 1), person("bob.eth", 2)
    blob = envelopes.seal(alice, bob.card, "Grüße", 1)
    listed = {" Alice.ETH": alice.records("")}

    def opened(blob, directory):
        reader = {"name": "BOB.eth ", "secretKey": wire.b64(bob.secret)}
        (tmp_path / "m").write_bytes(blob)
        (tmp_path / "i").write_text(json.dumps(reader), encoding="utf-16")
        (tmp_path / "d").write_text(json.dumps(directory), encoding="utf-8-sig")
        parser = Parser()
        mail.add(Verbs(parser))
        argv = ["mail", "open", tmp_path / "m", "--as", tmp_path / "i", "--directory"]
        status = run(parser, [*map(str, argv), str(tmp_path / "d"), "--json"])
        value = json.loads(capfd.readouterr().out)
        return value["error"]["code"] if status else value

    assert opened(blob + b"\n", listed) == {"from": "alice.eth", "to": "bob.eth", "text": "Grüße"}
    assert opened(blob.replace(b'"ts":1', b'"ts":2'), listed) == "bad_signature"
    assert opened(b"[" * 100_000, listed) == "malformed"
    assert opened(blob, {}) == "unknown_sender"
    assert opened(blob, {"alice.eth": {"addr": alice.card.addr}}) == "missing_records"
    copied = alice.records("") | {"addr": bob.card.addr}
    assert opened(blob, listed | {"carol.eth": copied}) == "wrong_key"
