"""Evernode's formats, against what its own client gave and what its ledgers hold."""

import base64
import math
from decimal import Decimal

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given, settings
from hypothesis import strategies as st
from nacl.signing import SigningKey

from corral.hosts.evernode import governor, messages, sealing, tokens
from corral.hotpocket import bundle
from corral.ledgers.xahau import codec, ids
from corral.ledgers.xahau.addresses import address_of
from corral.ledgers.xahau.outcomes import Issued
from support.evernode import GENESIS, open_secp256k1
from support.xahau import recorded


def curve_key(digits):
    return ec.derive_private_key(int(digits, 16), ec.SECP256K1())


def test_memos_are_encrypted_as_the_reference_client_does():
    vectors = recorded("evernode-vectors.json")
    text, (*curves, edwards) = vectors["plaintext"].encode(), vectors["encryption"]
    for case in curves:
        chance = curve_key(case["ephemeral_private_key"]), bytes.fromhex(case["iv"])
        sealed = sealing.seal_secp256k1(bytes.fromhex(case["public_key"]), text, *chance)
        assert base64.b64encode(b"\1" + sealed).decode() == case["memo_text"]
        assert open_secp256k1(curve_key(case["private_key"]), sealed) == text
    key = SigningKey(bytes.fromhex(edwards["private_key"])[1:])
    assert sealing.unseal(key, base64.b64decode(edwards["memo_text"])[1:]) == text
    assert sealing.unseal(key, sealing.seal(bytes.fromhex(edwards["public_key"]), text)) == text
    for no_key in (b"", b"\xed", b"\xed" + bytes(32), b"\2" + bytes(32)):
        with pytest.raises(ValueError):
            sealing.seal(no_key, text)


def test_a_mainnet_host_and_leases_are_read():
    vectors = recorded("evernode-vectors.json")
    host, names = vectors["mainnet_host"], vectors["governor"]
    assert list(governor.GOVERNORS.values()) == [names["mainnet"], names["testnet"]]
    assert list(map(ids.to_hex, governor._SETTINGS)) == list(vectors["mainnet_config"])
    key, record, known = bytes.fromhex(host["key"]), bytes.fromhex(host["data"]), host["decoded"]
    assert ids.hook_state_id(names["mainnet"], key, governor.NAMESPACE) == host["ledger_index"]
    assert ids.to_hex(governor._hardware_key(record)) == host["hardware_key"]
    read = governor.read_host(address_of(key[12:]), record, bytes(124))
    assert read[:8] == (
        *(known["address"], "FR", 3, 1, known["lastHeartbeatIndex"], (0, 12, 1)),
        *(known["hostReputation"], Decimal(known["leaseAmount"])),
    )
    assert governor.read_host("r", record[:125], bytes(124))[6:8] == (None, None)
    assert governor.read_host("r", record[:90], bytes(124)) is None
    assert governor.read_host("r", record[:135] + b"\xff" * 8, bytes(124)) is None
    for lease in vectors["lease_uris"]:
        assert tokens.price_in(lease["URI"]) == Decimal(str(lease["decoded"]["leaseAmount"]))


def test_a_purchase_has_the_shape_of_a_captured_one_and_fits_a_memo():
    def find(value):
        if isinstance(value, dict) and value.get("TransactionType") == "URITokenBuy":
            return value
        inner = value.values() if isinstance(value, dict) else value
        return (
            next(filter(None, map(find, inner)), None) if isinstance(value, dict | list) else None
        )

    real = find(recorded("captured-tx.json"))
    token = tokens.Token(real["URITokenID"], GENESIS, GENESIS, 2, Issued(**real["Amount"]))
    key, host_key = SigningKey.generate(), "02" + f"{1:064x}"
    wanted = messages.requirements(key, key, bundle.CONTRACT_ID, bundle.IMAGE, bundle.LEASE_CONFIG)
    ours = messages.acquiring(token, host_key, wanted)
    assert len(codec.encode({"Memos": ours["Memos"]})) < 1024
    ours["Memos"][0]["Memo"]["MemoData"] = real["Memos"][0]["Memo"]["MemoData"]
    assert ours == {name: real[name] for name in ours}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(1, 10**6), st.integers(0, 8), st.integers(1, 9000))
def test_rent_buys_its_moments_by_a_hosts_own_arithmetic(digits, places, moments):
    price = Decimal(digits).scaleb(-places)
    paid = tokens.whole(units := tokens.rent(price, moments))
    assert math.floor(float(paid) / float(price)) >= moments
    assert paid - price * moments <= Decimal("1e-8")
    assert tokens.moments_for(price, units) >= moments
    assert tokens.rent(price, tokens.moments_for(price, units - 1)) < units
