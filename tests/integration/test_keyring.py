"""The vault against a real gnome-keyring on a private bus."""

import shutil
import sys

import pytest
from keyring.backends import SecretService

from corral.keys import os_keyring
from corral.keys.vault import Vault, keyring_available
from support.keyring_cases import ADDRESS, PASSPHRASE, WORDS, refused, run_python
from support.keyrings import gnome_keyring, no_keyring  # noqa: F401

SEALINGS = pytest.mark.parametrize("passphrase", [PASSPHRASE, None])
PRELUDE = """
import pathlib, sys
from corral.keys.vault import Vault, keyring_available, os_keyring
vault = Vault(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def service(request, monkeypatch):
    monkeypatch.setattr(os_keyring, "QUICK_SECONDS", 30)  # a busy machine is not a hung keyring
    return request.getfixturevalue("gnome_keyring")


def made(home, passphrase, **options):
    vault = Vault(home)
    vault.create(WORDS, passphrase, cheap=True, **options)
    return vault


def impatient(patch):
    patch.setattr(os_keyring, "QUICK_SECONDS", 0.2)
    patch.setattr(os_keyring, "PATIENT_SECONDS", 0.2)


@SEALINGS
def test_the_device_opens_while_locked_even_after_a_restart(service, tmp_path, passphrase):
    vault = made(tmp_path, passphrase)
    service.kill()
    service.start()
    owner, device = vault.unlock(passphrase)
    assert vault.sealing == ("passphrase" if passphrase else "keyring")
    assert owner.words == WORDS
    source = PRELUDE + "print(vault.device().id, 'keyring' in sys.modules)"
    assert run_python(source, tmp_path) == f"{device.id} False"


def test_the_keyring_is_found_without_being_named(service, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert run_python(PRELUDE + "print(keyring_available())", tmp_path) == "True"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a keyring")
@pytest.mark.usefixtures("no_keyring")
def test_a_machine_with_no_bus_has_no_keyring(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert run_python(PRELUDE + "print(keyring_available())", tmp_path) == "False"


def test_switching_keeps_the_device_and_leaves_no_way_round_the_passphrase(service, tmp_path):
    vault = made(tmp_path, PASSPHRASE)
    device = vault.device()
    vault.change_passphrase(PASSPHRASE, None)
    assert vault.unlock(None)[1].id == vault.device().id == device.id
    assert [len(secret) for secret in service.secrets()] == [64]
    vault.change_passphrase(None, "another one")
    assert vault.unlock("another one")[1].id == vault.device().id == device.id
    assert [len(secret) for secret in service.secrets()] == [32]
    with refused("passphrase_needed"):
        vault.unlock(None)


@pytest.mark.parametrize(("old", "new"), [(None, PASSPHRASE), (PASSPHRASE, None), (None, None)])
@pytest.mark.parametrize("step", ["vault.write_private", "os_keyring.discard"])
def test_a_crash_while_switching_loses_nothing(service, tmp_path, monkeypatch, old, new, step):
    vault = made(tmp_path, old)
    device = vault.device()
    monkeypatch.setattr(f"corral.keys.{step}", lambda *_, **__: sys.exit())
    with pytest.raises(SystemExit):
        vault.change_passphrase(old, new)
    current = old if step == "vault.write_private" else new
    assert vault.unlock(current)[1].id == vault.device().id == device.id


def test_homes_do_not_collide_even_when_copied(service, tmp_path):
    one, other = made(tmp_path / "one", None), made(tmp_path / "other", None)
    copy = Vault(shutil.copytree(tmp_path / "one", tmp_path / "copy"))
    copy.change_passphrase(None, PASSPHRASE)
    assert copy.device().id == one.unlock(None)[1].id != other.unlock(None)[1].id


def test_a_vault_that_opted_out_never_uses_the_keyring(service, tmp_path):
    vault = made(tmp_path, PASSPHRASE, use_keyring=False)
    vault.change_passphrase(PASSPHRASE, "another one")
    vault.reseal(WORDS, PASSPHRASE)
    with refused("keyring_unavailable"):
        vault.change_passphrase(PASSPHRASE, None)
    assert vault.device() is None and service.secrets() == []


@pytest.mark.parametrize("fault", ["lock", "kill", "hang"])
def test_a_failing_keyring_changes_nothing(service, tmp_path, monkeypatch, fault):
    typed, kept = made(tmp_path / "typed", PASSPHRASE), made(tmp_path / "kept", None)
    devices = [typed.device().id, kept.device().id]
    files = [typed.path.read_bytes(), kept.path.read_bytes()]
    getattr(service, fault)()
    with monkeypatch.context() as patch:
        impatient(patch)
        assert not keyring_available()
        assert typed.device() is None and kept.device() is None
        assert typed.unlock(PASSPHRASE)[1].id == devices[0]
        for action in (
            lambda: kept.unlock(None),
            lambda: typed.change_passphrase(PASSPHRASE, None),
            lambda: Vault(tmp_path).create(WORDS, None),
        ):
            with refused("keyring_unavailable"):
                action()
        assert made(tmp_path, PASSPHRASE).unlock(PASSPHRASE)[0].words == WORDS
    assert [typed.path.read_bytes(), kept.path.read_bytes()] == files
    service.kill()
    service.start()
    assert [typed.device().id, kept.unlock(None)[1].id] == devices


def test_a_hung_keyring_does_not_keep_the_program_from_exiting(service, tmp_path):
    made(tmp_path, PASSPHRASE)
    service.hang()
    source = PRELUDE + "os_keyring.QUICK_SECONDS = 0.5; print(vault.device())"
    assert run_python(source, tmp_path) == "None"


def test_a_lost_device_entry_comes_back_with_the_next_unlock(service, tmp_path):
    vault = made(tmp_path, PASSPHRASE)
    device = vault.device()
    service.forget()
    assert vault.device() is None
    vault.unlock(PASSPHRASE)
    assert Vault(tmp_path).device().id == device.id


def test_a_lost_vault_key_needs_the_words(service, tmp_path):
    vault = made(tmp_path, None)
    device = vault.device()
    service.forget()
    with refused("keyring_unavailable", "recovery words"):
        vault.unlock(None)
    assert (vault.device(), vault.owner_address, service.secrets()) == (None, ADDRESS, [])
    vault.reseal(WORDS, None)
    assert vault.unlock(None)[1].id == device.id


def test_a_keyring_that_drops_what_it_is_given_is_not_trusted(service, tmp_path, monkeypatch):
    monkeypatch.setattr(SecretService.Keyring, "set_password", lambda *_: None)
    with refused("keyring_unavailable"):
        made(tmp_path, None)
    assert not Vault(tmp_path).exists
