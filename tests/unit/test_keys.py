import hashlib
import hmac
import os
import sys

import pytest
from eth_account import Account
from eth_utils import keccak

from corral.keys.device import DeviceKeys, read_certificate, verify
from corral.keys.evm import EvmKey
from corral.keys.files import write_private
from corral.keys.owner import OwnerKeys
from support.keyring_cases import ADDRESS, OTHER_WORDS, WORDS, refused, run_python

OWNER = OwnerKeys(WORDS)
STRANGER = OwnerKeys(OTHER_WORDS)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("words", "address"),
    [
        ("abandon " * 11 + "about", "0x9858EfFD232B4033E47d90003D41EC34EcaEda94"),
        ("test " * 11 + "junk", "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266"),
        (WORDS, ADDRESS),
    ],
)
def test_addresses_match_the_published_vectors(words, address):
    assert OwnerKeys(words).evm.address == address


def test_our_derivations_never_change():
    memory = "fc78851f3f1c8f18909af058b82224e5f341d3777092b75913570ad1cc008c40"
    authority = "44939b838e2dbf68afd27e3f912c99752045cc844381288734096eaab710ea08"
    sealed = "01a6d960855b7db548b2b8a2030bfa1984d76d934d11805881af77ba012abbf25cf3"
    assert OWNER.derive("memory", "scout").hex() == memory
    assert OWNER.authority_public.hex() == authority
    assert OWNER.open("fleet", bytes.fromhex(sealed)) == b"hosts"


def test_the_documented_derivation_needs_only_standard_tools():
    seed = hashlib.pbkdf2_hmac("sha512", WORDS.encode(), b"mnemonic", 2048)
    extracted = hmac.digest(b"corral/derive/1", seed, "sha256")
    expanded = hmac.digest(extracted, b"\0\0\0\4mail\0\0\0\5scout\1", "sha256")
    assert OWNER.derive("mail", "scout") == expanded


def test_parts_cannot_run_together():
    splits = [("ab",), ("a", "b"), ("ab", ""), ("", "ab"), ("a/b",), ("a\0b",)]
    assert len({OWNER.derive(*parts) for parts in splits}) == len(splits)


def test_a_seal_opens_only_unchanged_for_its_owner_and_purpose():
    sealed = OWNER.seal("fleet", b"hosts")
    assert b"hosts" not in sealed and sealed != OWNER.seal("fleet", b"hosts")
    assert OWNER.open("fleet", sealed) == b"hosts"
    with refused("bad_seal"):
        STRANGER.open("fleet", sealed)
    with refused("bad_seal"):
        OWNER.open("other", sealed)
    with refused("sealed_too_new"):
        OWNER.open("fleet", b"\2" + sealed[1:])
    for at in range(len(sealed)):
        for bad in (flipped(sealed, at), sealed[:at]):
            with refused("bad_seal"):
                OWNER.open("fleet", bad)


def test_a_transaction_matches_the_example_of_eip_155():
    tx = {"nonce": 9, "gasPrice": 20 * 10**9, "gas": 21000, "value": 10**18, "chainId": 1}
    raw, tx_hash = EvmKey(b"\x46" * 32).sign_transaction({**tx, "to": "0x" + "35" * 20})
    assert raw.endswith("67cbe9d8997f761aecb703304b3800ccf555c9f3dc64214b297fb1966a3b6d83")
    assert tx_hash == "0x" + keccak(hexstr=raw).hex()


def test_a_fee_market_transaction_recovers_to_its_signer():
    key = EvmKey.generate()
    tx = {"nonce": 0, "gas": 21000, "maxFeePerGas": 2, "maxPriorityFeePerGas": 1, "chainId": 1}
    raw, _ = key.sign_transaction({**tx, "to": ADDRESS, "from": key.address})
    assert raw.startswith("0x02") and raw == raw.lower()
    assert Account.recover_transaction(raw) == key.address


def test_typed_data_is_signed_over_its_eip_712_digest():
    signature = OWNER.evm.sign_typed(
        {
            "types": {
                "EIP712Domain": [{"name": "chainId", "type": "uint256"}],
                "Pay": [{"name": "amount", "type": "uint256"}],
            },
            "primaryType": "Pay",
            "domain": {"chainId": 1},
            "message": {"amount": 500},
        }
    )
    domain = keccak(keccak(b"EIP712Domain(uint256 chainId)") + (1).to_bytes(32))
    message = keccak(keccak(b"Pay(uint256 amount)") + (500).to_bytes(32))
    expected = Account.unsafe_sign_hash(keccak(b"\x19\x01" + domain + message), OWNER.evm.secret)
    assert signature == expected.signature and signature[64] in (27, 28)


@pytest.mark.parametrize("secret", [b"", b"\1" * 31, bytes(32), b"\xff" * 32])
def test_an_impossible_secret_is_refused(secret):
    with refused("bad_key"):
        EvmKey(secret)


def test_signing_works_without_coincurve():
    tx = {"nonce": 0, "gas": 21000, "gasPrice": 1, "chainId": 1, "to": ADDRESS}
    source = f"""
import sys
sys.modules["coincurve"] = None
from corral.keys.owner import OwnerKeys
print(OwnerKeys({WORDS!r}).evm.sign_transaction({tx!r})[0])
"""
    assert run_python(source) == OWNER.evm.sign_transaction(tx)[0]


def test_a_certificate_names_its_device_and_its_owner():
    device = DeviceKeys.generate(OWNER, "laptop")
    certificate = read_certificate(device.certificate)
    assert (certificate.id, certificate.name) == (device.id, "laptop")
    assert certificate.evm_address == device.evm.address
    assert certificate.authority == OWNER.authority_public
    assert DeviceKeys.generate(OWNER, "laptop").id != device.id


def test_any_change_to_a_certificate_is_refused():
    data = DeviceKeys.generate(OWNER, "laptop").certificate
    changed = [flipped(data, at) for at in range(len(data))]
    forged = STRANGER.sign_certificate(data[64:]) + data[64:]
    for bad in [*changed, forged, b"", data[:-1], data.replace(b"lap", b"\xff"), data * 100]:
        with refused("bad_certificate"):
            read_certificate(bad)


def test_a_command_verifies_only_unchanged_and_for_its_owner():
    signature = OWNER.sign(b"go")
    assert verify(OWNER.authority_public, b"go", signature)
    assert not verify(OWNER.authority_public, b"stop", signature)
    assert not verify(STRANGER.authority_public, b"go", signature)
    assert not verify(b"short", b"go", signature)
    assert not verify(OWNER.authority_public, b"go", b"")


def test_commands_and_certificates_cannot_stand_in_for_each_other():
    data = DeviceKeys.generate(OWNER, "laptop").certificate
    assert not verify(OWNER.authority_public, data[64:], data[:64])
    with refused("bad_certificate"):
        read_certificate(OWNER.sign(data[64:]) + data[64:])


def test_no_repr_shows_a_secret():
    device = DeviceKeys.generate(OWNER, "laptop")
    shown = repr((OWNER, OWNER.evm, device))
    assert "abandon" not in shown
    for secret in (OWNER.evm.secret, device.noise_secret):
        assert secret.hex() not in shown and repr(secret) not in shown


def test_a_private_file_is_replaced_only_when_allowed(tmp_path):
    path = tmp_path / "new" / "file"
    write_private(path, b"one", replace=False)
    with pytest.raises(FileExistsError):
        write_private(path, b"two", replace=False)
    assert path.read_bytes() == b"one"
    path.chmod(0o644)
    write_private(path, b"three")
    assert path.read_bytes() == b"three"
    assert list(path.parent.iterdir()) == [path]
    if sys.platform != "win32":
        assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "file"
    write_private(path, b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError):
        write_private(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]
