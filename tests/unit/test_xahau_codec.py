from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corral.ledgers.xahau import codec, fields, ids, xfl
from corral.ledgers.xahau.addresses import ZERO_ACCOUNT, Payee, parse_payee, x_address
from corral.ledgers.xahau.signing import Key, multisigned
from corral.model.errors import CorralError
from support.xahau import recorded

ADDRESS = "rHb9CJAWyB4rj91VRWn96DkukG4bwdtyTh"
PAYMENT = {
    "TransactionType": "Payment",
    "Account": ADDRESS,
    "Fee": "10",
    "Amount": {"currency": "XRP", "issuer": ADDRESS, "value": "1.5"},
    "Memos": [{"Memo": {"MemoData": "AB" * 200}}],
    "Paths": [[{"account": ADDRESS}]],
    "URITokenIDs": ["CD" * 32],
}
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


def test_the_pinned_table_agrees_with_mainnet():
    node = recorded("definitions.json")
    theirs = {
        name: field
        for name, field in node["FIELDS"]
        if field["isSerialized"] and name not in ("hash", "index")
    }
    assert {name: (field.code, field.kind) for name, field in fields.FIELDS.items()} == {
        name: (node["TYPES"][field["type"]] << 16 | field["nth"], field["type"])
        for name, field in theirs.items()
    }
    assert {name for name in theirs if not theirs[name]["isSigningField"]} == fields.NOT_SIGNED
    assert node["TRANSACTION_TYPES"] == fields.TRANSACTION_TYPES | {"Invalid": -1}
    assert fields.ENTRY_TYPES.items() <= node["LEDGER_ENTRY_TYPES"].items()
    assert fields.RESULTS.items() <= node["TRANSACTION_RESULTS"].items()


def test_every_vector_is_signed_to_the_same_bytes():
    vectors = recorded("tx-vectors.json")
    keys = {name: Key.from_seed(key["seed"]) for name, key in vectors["keys"].items()}
    for vector in vectors["single"]:
        assert keys[vector["key"]].sign(vector["tx"]) == (vector["blob"], vector["hash"])
        assert codec.decode(bytes.fromhex(vector["blob"])).items() >= vector["tx"].items()
    for vector in vectors["multi"]:
        signers = [keys[name].cosign(vector["tx"]) for name in vector["keys"]]
        assert multisigned(vector["tx"], *signers) == (vector["blob"], vector["hash"])
    for token in vectors["uritoken_ids"]:
        assert ids.uritoken_id(token["issuer"], token["uri_text"].encode()) == token["id"]


@pytest.mark.parametrize("name", ["captured-tx.json", "captured-setremarks.json"])
def test_every_capture_has_its_hash_and_reads_back(name):
    for capture in recorded(name):
        tx, meta = (codec.fields_of(x) for x in (capture["result"], capture["result"]["meta"]))
        assert ids.transaction_hash(codec.encode(tx)) == capture["result"]["hash"]
        assert codec.decode(codec.encode(tx)) == tx
        assert codec.decode(codec.encode(meta)) == meta


def test_numbers_and_state_ids_agree_with_evernode():
    vectors = recorded("evernode-vectors.json")
    for vector in vectors["xfl"]:
        assert xfl.to_xfl(Decimal(vector["value"])) == int(vector["xfl"])
        assert xfl.from_xfl(int(vector["xfl"])) == Decimal(vector["value"])
    governor, host = vectors["governor"], vectors["mainnet_host"]
    key, namespace = bytes.fromhex(host["key"]), bytes.fromhex(governor["namespace"])
    assert ids.hook_state_id(governor["mainnet"], key, namespace) == host["ledger_index"]


@seeded
@given(st.integers(-(10**16) + 1, 10**16 - 1), st.integers(-81, 80))
def test_issued_amounts_keep_every_digit(mantissa, exponent):
    value = Decimal(f"{mantissa}e{exponent}")
    blob = codec.encode({"Amount": PAYMENT["Amount"] | {"value": str(value)}})
    assert Decimal(codec.decode(blob)["Amount"]["value"]) == value


@pytest.mark.parametrize(
    "bad",
    [
        {"Destinaton": ADDRESS},
        {"DestinationTag": 2**32},
        {"DestinationTag": -1},
        {"DestinationTag": True},
        {"Destination": x_address(Payee(ADDRESS, 5), testnet=False)},
        {"Amount": "1.5"},
        {"Amount": 15},
        {"Amount": PAYMENT["Amount"] | {"value": "1.2345678901234567"}},
        {"Amount": PAYMENT["Amount"] | {"value": "NaN"}},
        {"Amount": PAYMENT["Amount"] | {"currency": "XAH"}},
        {"TransactionType": "XChainCommit"},
        {"InvoiceID": "AB"},
        {"Memos": [{"Fee": "1"}]},
    ],
)
def test_a_field_that_does_not_fit_is_refused(bad):
    with pytest.raises(CorralError):
        codec.encode(PAYMENT | bad)


@pytest.mark.parametrize(
    "blob",
    [
        b"\xea" * 100_000,
        b"\xf9" + b"\xea\xe1" * 100_000 + b"\xf1",
        b"\x12\x00\x00" * 2,
        b"\x7d\xfe\xff\xff",
        b"\x01\x12" + b"\x01" * 500_000,
        bytes(codec.MAX_BYTES + 1),
    ],
    ids=["deep", "many", "repeated", "short", "endless path", "huge"],
)
def test_hostile_bytes_are_refused(blob):
    with pytest.raises(CorralError):
        codec.decode(blob)


@seeded
@given(st.integers(0, 400), st.integers(0, 3), st.binary(max_size=4))
def test_damaged_bytes_are_refused_or_read_faithfully(at, cut, patch):
    whole = codec.encode(PAYMENT)
    assert codec.decode(whole) == PAYMENT
    try:
        read = codec.decode(whole[:at] + patch + whole[at + cut :])
        again = codec.encode(read)
    except CorralError:
        return
    assert codec.decode(again) == read


def test_addresses_and_tags_as_people_give_them():
    zero_tag = x_address(Payee(ADDRESS, 0), testnet=True)
    assert parse_payee(f" {ADDRESS[:9]} {ADDRESS[9:]}\n", " 0 ", testnet=True) == (ADDRESS, 0)
    assert parse_payee(zero_tag, testnet=True) == (ADDRESS, 0)
    assert parse_payee(ADDRESS, "", testnet=True) == (ADDRESS, None)
    for text, tag, code in [
        (zero_tag, 1, "tag_conflict"),
        (x_address(Payee(ADDRESS), testnet=False), None, "wrong_network_address"),
        (ADDRESS, 4294967296, "bad_tag"),
        (ADDRESS[:-1] + "j", None, "bad_address"),
        (zero_tag[:-1], None, "bad_address"),
        ("snoPBrXtMeMyMHUVTgbuqAfg1SUTb", None, "bad_address"),
        (ZERO_ACCOUNT, None, "zero_address"),
    ]:
        with pytest.raises(CorralError) as refusal:
            parse_payee(text, tag, testnet=True)
        assert refusal.value.code == code
        assert text not in refusal.value.message
