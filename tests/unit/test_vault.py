import base64
import json
import subprocess
import sys
import threading

import keyring.core
import pytest
from keyring.backends.chainer import ChainerBackend
from msgspec.structs import replace

from corral.keys import vault_file
from corral.keys.device import read_certificate
from corral.keys.vault import Vault, keyring_available
from corral.keys.vault_file import FULL_COST, Cost
from support.keyring_cases import ADDRESS, OTHER_WORDS, PASSPHRASE, WORDS, refused, run_python
from support.keyrings import ClearTextKeyring, choose_backend, no_keyring  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_keyring")


@pytest.fixture(autouse=True)
def cheap_reseal(monkeypatch):
    monkeypatch.setattr("corral.keys.vault.FULL_COST", vault_file.CHEAP_COST)


@pytest.fixture
def vault(tmp_path):
    vault = Vault(tmp_path / "home")
    vault.create(WORDS, PASSPHRASE, cheap=True)
    return vault


def rewrite(vault, **changes):
    """Edit fields as someone would who knows to mend the checksum."""
    stored = vault_file.decode(vault.path.read_bytes())
    vault.path.write_bytes(vault_file.encode(replace(stored, **changes)))


def test_what_was_sealed_comes_back(vault):
    again = Vault(vault.path.parent)
    assert (again.exists, again.sealing, again.owner_address) == (True, "passphrase", ADDRESS)
    owner, device = again.unlock(PASSPHRASE)
    assert owner.words == WORDS
    assert read_certificate(device.certificate).authority == owner.authority_public
    assert again.device() is None


def test_a_vault_of_version_1_stays_readable(tmp_path):
    (tmp_path / "vault.json").write_text(json.dumps(VERSION_1))
    owner, device = Vault(tmp_path).unlock(PASSPHRASE)
    assert (owner.words, read_certificate(device.certificate).id) == (WORDS, device.id)


def test_the_default_cost_is_full_and_leaves_other_threads_running(tmp_path, monkeypatch):
    monkeypatch.setattr("corral.keys.vault.FULL_COST", FULL_COST)
    vault = Vault(tmp_path)
    vault.create(WORDS, PASSPHRASE)
    assert json.loads(vault.path.read_text())["cost"] == {"memory_kib": 262144, "passes": 3}
    unlocking = threading.Thread(target=vault.unlock, args=[PASSPHRASE])
    unlocking.start()
    turns = 0
    while unlocking.is_alive():
        unlocking.join(0.001)
        turns += 1
    assert turns > 20


def test_no_key_lies_in_clear(vault):
    owner, device = vault.unlock(PASSPHRASE)
    disk = b"".join(path.read_bytes() for path in vault.path.parent.iterdir())
    stored = vault_file.decode(vault.path.read_bytes())
    disk += stored.words + stored.device
    keys = (owner.evm.secret, device.evm.secret, device.noise_secret)
    for secret in (b"abandon", PASSPHRASE.encode(), *keys):
        for form in (secret, secret.hex().encode(), base64.b64encode(secret)):
            assert form not in disk
    if sys.platform != "win32":
        assert vault.path.stat().st_mode & 0o777 == 0o600


def test_reading_and_unlocking_import_nothing_slow(vault):
    source = f"""
import pathlib, sys
from corral.keys.vault import Vault
vault = Vault(pathlib.Path(sys.argv[1]))
vault.owner_address, vault.device(), vault.unlock({PASSPHRASE!r})[0].sign(b"")
print([name for name in sys.modules if name.startswith(("eth", "keyring", "secretst", "filelock"))])
"""
    assert run_python(source, vault.path.parent) == "[]"


def test_without_a_vault(tmp_path):
    vault = Vault(tmp_path)
    assert not vault.exists and vault.device() is None
    for action in (
        lambda: vault.owner_address,
        lambda: vault.unlock(PASSPHRASE),
        lambda: vault.change_passphrase(PASSPHRASE, PASSPHRASE),
        lambda: vault.reseal(WORDS, PASSPHRASE),
    ):
        with refused("no_vault"):
            action()


@pytest.mark.parametrize(
    ("passphrase", "code"),
    [(None, "passphrase_needed"), ("", "passphrase_needed"), ("wrong\udc80", "wrong_passphrase")],
)
def test_a_missing_or_wrong_passphrase(vault, passphrase, code):
    before = vault.path.read_bytes()
    with refused(code):
        vault.unlock(passphrase)
    with refused(code):
        vault.change_passphrase(passphrase, "another one")
    assert vault.path.read_bytes() == before


@pytest.mark.parametrize(
    ("passphrase", "code"),
    [
        ("", "weak_passphrase"),
        ("1234567", "weak_passphrase"),
        ("x" * 1025, "long_passphrase"),
        (None, "keyring_unavailable"),
    ],
    ids=["empty", "short", "long", "keyring"],
)
def test_an_unfit_sealing_changes_nothing(vault, tmp_path, passphrase, code):
    before = vault.path.read_bytes()
    with refused(code):
        Vault(tmp_path).create(WORDS, passphrase)
    with refused(code):
        vault.change_passphrase(PASSPHRASE, passphrase)
    with refused(code):
        vault.reseal(WORDS, passphrase)
    assert not Vault(tmp_path).exists and vault.path.read_bytes() == before


def test_a_passphrase_is_the_same_however_a_keyboard_composes_it(vault):
    vault.change_passphrase(PASSPHRASE, "caf\u00e9 \uff4coon 12")
    assert vault.unlock("cafe\u0301 loon 12")[0].words == WORDS


def test_a_new_passphrase_replaces_the_old_and_keeps_the_device(vault):
    device = vault.unlock(PASSPHRASE)[1]
    vault.change_passphrase(PASSPHRASE, "another one")
    assert vault.unlock("another one")[1].certificate == device.certificate
    with refused("wrong_passphrase"):
        vault.unlock(PASSPHRASE)


def test_create_never_overwrites(vault):
    with refused("vault_exists"):
        vault.create(OTHER_WORDS, PASSPHRASE)
    assert vault.owner_address == ADDRESS


def test_of_two_racing_processes_one_creates(tmp_path):
    source = f"""
import pathlib, sys, eth_account
from corral.keys.vault import Vault
from corral.keys.words import new_words
from corral.model.errors import CorralError
print(flush=True), sys.stdin.read()
try:
    print(Vault(pathlib.Path(sys.argv[1])).create(new_words(), {PASSPHRASE!r}).evm.address)
except CorralError as error:
    print(error.code)
"""
    command = [sys.executable, "-c", source, tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as other:
        one.stdout.readline(), other.stdout.readline()
        one.stdin.close(), other.stdin.close()
        results = {one.stdout.read().strip(), other.stdout.read().strip()}
    assert results == {"vault_exists", Vault(tmp_path).owner_address}


def test_a_folder_that_cannot_be_used_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with refused("vault_not_saved"):
        Vault(tmp_path / "file").create(WORDS, PASSPHRASE)
    (tmp_path / "vault.json").mkdir()
    with refused("vault_unreadable"):
        Vault(tmp_path).unlock(PASSPHRASE)


def test_damage_anywhere_is_never_blamed_on_the_passphrase(vault):
    good = vault.path.read_bytes()
    flips = [good[:at] + bytes([good[at] ^ 0x80]) + good[at + 1 :] for at in range(len(good))]
    edits = [good.replace(b'"passes": 1', b'"passes": 2'), good.replace(b"0xF2", b"0xF3")]
    for bad in [*flips, *edits, b"", b"{}", good[:-9], bytes(10**6), b'{"a":' + b"[" * 60000]:
        vault.path.write_bytes(bad)
        with refused("vault_damaged"):
            vault.unlock(PASSPHRASE)
    assert vault.device() is None


def test_an_editor_may_reformat_the_file(vault):
    text = json.dumps(json.loads(vault.path.read_text()), indent=8, sort_keys=True)
    vault.path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert vault.unlock(PASSPHRASE)[0].words == WORDS


@pytest.mark.parametrize(
    "change", [{"owner": "0x" + "1" * 40}, {"use_keyring": False}, {"device": b"x"}]
)
def test_the_clear_fields_are_authenticated(vault, change):
    rewrite(vault, **change)
    with refused("wrong_passphrase"):
        vault.unlock(PASSPHRASE)


@pytest.mark.parametrize(
    "change",
    [
        {"cost": Cost(2**31, 1)},
        {"cost": Cost(8, 10**9)},
        {"cost": Cost(0, 0)},
        {"salt": b""},
        {"sealing": "keyring"},
        {"entry": {"backend": "os.abort", "name": ""}},
    ],
)
def test_the_file_cannot_ask_for_the_absurd(vault, change):
    rewrite(vault, **change)
    with refused("vault_damaged"):
        vault.unlock(PASSPHRASE)


def test_a_newer_vault_is_left_untouched(vault):
    vault.path.write_text('{"version": 2}')
    for action in (
        lambda: vault.unlock(PASSPHRASE),
        lambda: vault.change_passphrase(PASSPHRASE, PASSPHRASE),
        lambda: vault.reseal(WORDS, PASSPHRASE),
    ):
        with refused("vault_too_new"):
            action()
    assert vault.path.read_text() == '{"version": 2}'


@pytest.mark.parametrize(
    ("harm", "keeps_device"),
    [
        (lambda data: data, True),
        (lambda data: data[:-100], True),
        (lambda data: data.replace(b"0xF2", b"0xF3"), True),
        (lambda data: data[:400], False),
        (lambda data: b"", False),
    ],
)
def test_the_words_reseal_a_vault_and_the_old_file_is_kept(vault, harm, keeps_device):
    device = vault.unlock(PASSPHRASE)[1]
    old = harm(vault.path.read_bytes())
    vault.path.write_bytes(old)
    assert vault.reseal(WORDS.upper(), "another one").evm.address == ADDRESS
    assert (vault.unlock("another one")[1].id == device.id) == keeps_device
    assert [path.read_bytes() for path in vault.path.parent.glob("vault-*.old")] == [old]


@pytest.mark.parametrize("length", [None, 100])
def test_other_words_cannot_reseal(vault, length):
    old = vault.path.read_bytes()[:length]
    vault.path.write_bytes(old)
    with refused("wrong_words", ADDRESS):
        vault.reseal(OTHER_WORDS, PASSPHRASE)
    assert vault.path.read_bytes() == old


def test_resealing_does_not_inherit_a_low_cost(vault, monkeypatch):
    monkeypatch.setattr("corral.keys.vault.FULL_COST", Cost(64, 2))
    vault.reseal(WORDS, PASSPHRASE)
    assert vault_file.decode(vault.path.read_bytes()).cost == Cost(64, 2)


@pytest.mark.parametrize("backend", ["fail", "null"])
def test_a_backend_that_keeps_nothing_is_no_keyring(monkeypatch, backend):
    choose_backend(monkeypatch, f"keyring.backends.{backend}.Keyring")
    assert not keyring_available()


@pytest.mark.parametrize("chained", [False, True])
def test_a_clear_text_backend_is_never_given_a_key(tmp_path, monkeypatch, chained):
    clear = ClearTextKeyring()
    monkeypatch.setattr(keyring.backend, "get_all_keyring", lambda: [clear])
    monkeypatch.setattr(ClearTextKeyring, "priority", 0.5)
    monkeypatch.setattr(keyring.core, "_keyring_backend", ChainerBackend() if chained else clear)
    assert not keyring_available()
    with refused("keyring_unavailable"):
        Vault(tmp_path).create(WORDS, None)
    Vault(tmp_path).create(WORDS, PASSPHRASE, cheap=True)
    assert vars(clear) == {}


VERSION_1 = {
    "version": 1,
    "owner": "0xF278cF59F82eDcf871d630F28EcC8056f25C1cdb",
    "use_keyring": False,
    "sealing": "passphrase",
    "cost": {"memory_kib": 8, "passes": 1},
    "salt": "pfGKYGYHQwSEPadMxO+2xg==",
    "entry": None,
    "device_salt": "649475192d49f46ff6feef1d6d07e228",
    "device": (
        "AaEFO42otMyVqbsXBruatzyIi0E4AbctDtIpb4lVLIZE7s9vghpN5sN+srzWALKEwtSuH35SB/r7pZBYFr3DH4sz"
        "xA9q87gY8XK+IiVyoixYqdYYwKlII4DySsPqJiR0lMxzReW+FSzm4BDEZGO/67zThPO6VGBz1WHSLt6ggb8YavKt"
        "EeNW/tj0F8fWACWdkeQRYJSyYiGs4WBMXgsVqa2cBBnoibA/inXnhCfYM6e3PgpUpTH0nt1NtDpys3fvfvD3ypGB"
        "aKVGW/CdsOAwJuBxwiCQ7I4oDOMQFmPtHkQh0DDvkBv4S6H6nvuDR+ZFTZiK+5zeDhNucUbUDa6257hYS3o6bVZy"
        "+WzUWJ4xoeALWs/KST96amY9riB6Nev6BPMcUjcBnc/RZya5LBwKBtbdam/l/jLu2FQZADeEGyBVeWVZWDIRCCga"
        "TCpF0OdrsQJB8KNuWbkuCR1RptfU4nWZRfDK1JvmJJa3hd2JiwJ+5lEyXZrSydMa/ML3MWNHgtZcmIQOLEoZe3Rf"
        "yL/lXlAzSFc6kNX/nRBjn/hHbuexTYXlDYsDu+NQxTNwzarWIAAvxO4Go+/MN8HVvT0uy+Wsggom5xMj3wZ+wJgE"
        "vqJMgwsdbeHXrN3GVMDfa2tdZek5NwzBGf1fQKVD++eaIBKavu5du5H/+hwvkAf9PLYungY="
    ),
    "words": (
        "AeqGo4q3LWNe9bjc9U9TKG5inXBx4BhEW8VpGEBdugVSjBfc+sAKf58zYqyy2oy/j18VCYXCvB4YuENcm7qWYa1x"
        "3ExUYNrk3tkBv0sE3PsIkr7G9JUJd21msZURii91hgnZLAYb0RBl1S1NA7j+WfzZJ/UstnhDEh5e2QhmUvjGLD2N"
        "peas+k5gIE9yMVR/dp2WD1sU7URnCUtoXQTrBb39ZYXTgXoPI5EuUDwkIR8RskQ3cqxIHNWSZ+yvciuBalo6B6Hq"
        "otr1CkObI7FwkAmggC4rdpNF"
    ),
    "checksum": "247ea8f66ccf8d14ce791eb4564d13dbe041f76ddcf8e003a3803fc902ea9b12",
}
