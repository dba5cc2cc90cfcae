"""The makers' own libraries against stand-in devices, and what people carry between computers."""

import json

import pytest

from corral.keys.evm import EvmKey
from corral.keys.hardware import asking
from corral.keys.typed import Action, Typed
from corral.model.errors import CorralError
from corral.owner.signers import papers
from corral.owner.signers.papers import Paper
from support.hardware import HARDENED, plugged_in

WALLET, TOKEN, PAYEE, SAFE = ("0x" + digit * 40 for digit in "abcd")
APPROVAL = Typed.of("Approval", 8453, WALLET, bytes(32), TOKEN, 2**100, PAYEE, 1_900_000_000, 0)
ACTIONS = [Action(8, TOKEN, PAYEE, 2**256 - 1, 0, 0), Action(6, TOKEN, PAYEE, 0, 0, 0)]
BATCH = Typed.of("Batch", 1, WALLET, ACTIONS, 3, 1_900_000_000, 2)
EVERY_KIND = [
    BATCH,
    Typed.of("Call", 1, WALLET, bytes(32), TOKEN, 0, PAYEE, bytes(range(256)) * 2, 5, 0),
    Typed.of("Call", 1, WALLET, bytes(32), TOKEN, 0, PAYEE, b"", 5, 0),
    Typed.of("Create", 1, WALLET, SAFE, bytes(32), [], 5),
    APPROVAL.for_safe(SAFE),
    APPROVAL,
]


async def refusal(work):
    with pytest.raises(CorralError) as caught:
        await work
    assert "nothing was signed" in caught.value.message
    return caught.value


@pytest.mark.parametrize(
    ("make", "tail"), [("trezor", [HARDENED, 0, 2]), ("ledger", [HARDENED + 2, 0, 0])]
)
async def test_a_device_gets_every_field_and_each_failure_has_its_words(make, tail, monkeypatch):
    with plugged_in(make, monkeypatch) as device:
        address = await asking.address(make, 2)
        key = device.key([44 + HARDENED, 60 + HARDENED, *tail])
        assert address == key.public_key.to_checksum_address()

        def signing(typed=APPROVAL):
            return asking.sign(make, 2, address, typed)

        for typed in EVERY_KIND:
            assert await signing(typed) == EvmKey(key.to_bytes()).sign_typed(typed.full)
        shown = device.shown[-1]
        assert (int.from_bytes(shown["amount"]), shown["payee"].hex()) == (2**100, PAYEE[2:])

        device.refuses = True
        assert (await refusal(signing())).code == "device_refused"
        device.seed, device.shown = b"another", []
        assert (await refusal(signing())).code == "device_differs"
        assert not device.shown
        device.seed = b"seed"
        if make == "trezor":
            device.model = "T1B1"
            assert "Model One" in (await refusal(signing())).message
            device.model = "T2T1"
        else:
            device.blind_signing = False
            assert "Blind signing" in (await refusal(signing())).message
            device.app = b"Bitcoin"
            assert "not in its Ethereum app" in (await refusal(signing())).message
        device.locked = True
        assert (await refusal(signing())).code == "device_locked"
    assert (await refusal(signing())).code == "device_absent"


def test_a_signature_is_read_as_people_paste_it(tmp_path):
    signature = EvmKey(b"\1" * 32).sign_typed(APPROVAL.full)
    plain, file = signature.hex(), tmp_path / "signature.txt"
    file.write_text(f"0x{plain}\r\n", encoding="utf-16")
    for pasted in (
        f"  0X{plain.upper()}\n",
        plain,
        f"0x{plain[:60]}\n {plain[60:]}",
        f'{{"jsonrpc": "2.0", "result": "0x{plain}"}}',
        f"address: {PAYEE}\nsignature: 0x{plain}",
        f"0x{plain[:128]}0{signature[64] - 27}",
        str(file),
    ):
        assert papers.read_signature(pasted) == signature
    for wrong in "", plain[:-2], plain + "00", "0x" + "01" * 32, f"{plain} {plain[::-1]}", "\0":
        with pytest.raises(CorralError, match="not one signature"):
            papers.read_signature(wrong)


def test_a_request_reads_back_only_as_it_was_written(tmp_path):
    shared = Paper(APPROVAL, SAFE, (bytes(65),))
    for paper in Paper(BATCH), shared:
        paper.save(file := tmp_path / f"{paper.typed.kind}.json")
        wrapped = f"{paper.code[:70]}\n{paper.code[70:].upper()} "
        assert [papers.read(each) for each in (str(file), file.read_text(), wrapped)] == [paper] * 3
    assert Paper(BATCH).content.keys() == {"types", "primaryType", "domain", "message"}
    with pytest.raises(CorralError, match="exists"):
        shared.save(file)

    plain, safe = json.dumps(APPROVAL.full), json.dumps(shared.content)
    for text, code in (
        (safe.replace(PAYEE, TOKEN), "bad_request"),  # shows one payee, and signs another
        (safe.replace('"version": 1', '"version": 2'), "data_too_new"),
        (json.dumps(shared.to_sign.full), "bad_request"),  # a bare hash
        (plain.replace("Corral", "Permit2"), "bad_request"),
        (plain.replace('"payee"', '"spender"'), "bad_request"),
        (plain.replace(str(2**100), str(2**200)), "bad_request"),
        (plain.replace('"Approval"', '"Action"'), "bad_request"),
        (plain[:-9], "bad_request"),
        ("[" * 5000, "bad_request"),
        (shared.code[:-5], "bad_request"),
        (" x" * 2**17, "too_large"),
    ):
        with pytest.raises(CorralError) as caught:
            papers.read(text)
        assert caught.value.code == code
