"""Adding a computer without the words: it applies with a code, and is sent an invitation.

Neither is a secret. Each has a check value, which the owner compares on both screens, so that
whoever carries them cannot put another in their place.
"""

import asyncio
import base64
import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, msgpack

from corral.backup.sealing import parse_recipients, recipient_of
from corral.keys.device import DeviceKeys, certify, read_certificate
from corral.keys.files import write_private
from corral.keys.vault import Vault
from corral.ledgers.interface import Progress, quietly
from corral.model.addresses import EVM_FORM, XAHAU_FORM, ZERO_ADDRESS
from corral.model.errors import CorralError
from corral.model.text import parse_name
from corral.owner import device_book, devices, roster
from corral.owner.audit.log import record
from corral.owner.context import Owner, finishing
from corral.owner.device_book import Device

_PREFIX = "corraldevice"
_CHECKSUM, _MAX_CODE, _MAX_INVITATION = 4, 4096, 2**24


def _check_value(*parts: bytes) -> str:
    """80 bits: too many to search for another code with the same value."""
    digits = hashlib.sha256(msgpack.encode(("corral/check/1", parts))).hexdigest().upper()
    return " ".join(digits[at : at + 4] for at in range(0, 20, 4))


def require_same(check: str, typed: str) -> None:
    if re.sub(r"[\W_]", "", typed).upper() != check.replace(" ", ""):
        raise CorralError(
            "check_differs",
            "The check values differ, so nothing was done. Look for a typo. If there is none, "
            "something was swapped on its way between your computers: start again.",
        )


class Applicant(Struct, frozen=True, array_like=True):
    version: Literal[1]
    name: str
    noise_key: Annotated[bytes, Meta(min_length=32, max_length=32)]
    evm_address: Annotated[str, Meta(pattern=rf"\A{EVM_FORM}\Z")]
    xahau_account: Annotated[str, Meta(pattern=rf"\A{XAHAU_FORM}\Z")]
    recipient: str

    @property
    def check(self) -> str:
        return _check_value(msgpack.encode(self))

    @property
    def code(self) -> str:
        body = msgpack.encode(self)
        letters = base64.b32encode(hashlib.sha256(body).digest()[:_CHECKSUM] + body).decode()
        return f"{_PREFIX}_{letters.rstrip('=').lower()}"

    @classmethod
    def parse(cls, text: str) -> "Applicant":
        letters = re.sub(r"[\W_]", "", text[:_MAX_CODE]).lower().removeprefix(_PREFIX)
        with suppress(ValueError, CorralError):
            data = base64.b32decode(letters + "=" * (-len(letters) % 8), casefold=True)
            if hashlib.sha256(data[_CHECKSUM:]).digest()[:_CHECKSUM] == data[:_CHECKSUM]:
                applicant = msgpack.decode(data[_CHECKSUM:], type=cls)
                parse_recipients([applicant.recipient])
                if parse_name(applicant.name) == applicant.name:
                    return applicant
        raise CorralError(
            "bad_device_code",
            f"That is not a whole device code. Copy all of it, from {_PREFIX}_ on, and run the "
            "same version of Corral on both computers.",
        )


class Invitation(Struct, frozen=True):
    fleet: roster.Roster
    device: DeviceKeys

    @property
    def check(self) -> str:
        return _fleet_check(self.fleet.authority, self.device.id)


class Admitted(Struct, frozen=True):
    id: str
    check: str  # that the new computer will show for the invitation
    ledgers: list[str]  # why it cannot freeze on some network yet


def _fleet_check(authority: bytes, device_id: str) -> str:
    return _check_value(authority, device_id.encode())


def file_name(applicant: Applicant) -> str:
    return re.sub(r"\W+", "-", f"invitation {applicant.name}").strip("-") + ".corral"


def waiting_room(owner: Owner) -> Vault:
    """Holds the new keys until they are certified, so that Corral does not count as set up."""
    if owner.keys.exists:
        raise CorralError(
            "vault_exists",
            f"There are keys in {owner.home} already, and they were left as they are. To join "
            "afresh, set CORRAL_HOME to a new folder.",
        )
    return Vault(owner.home / "joining")


async def apply(owner: Owner, name: str, passphrase: str | None) -> Applicant:
    """On the new computer. With the same passphrase again, it applies with the same keys."""
    vault, name = waiting_room(owner), parse_name(name)

    def work() -> Applicant:
        from corral.keys.xahau import local_key

        try:
            _, device = vault.unlock(passphrase)
        except CorralError:
            device = DeviceKeys.uncertified()
            vault.keep_device(device, ZERO_ADDRESS, passphrase)
        addresses = device.evm.address, local_key(device.evm).address
        recipient = recipient_of(roster.device_secret(device))
        return Applicant(1, name, bytes.fromhex(device.id), *addresses, recipient)

    return await asyncio.to_thread(work)


@finishing
async def admit(
    owner: Owner, applicant: Applicant, file: Path, progress: Progress = quietly
) -> Admitted:
    """On a computer with the words, once the check values agree. It may be repeated."""
    keys, device_id = owner.keys.need_owner(), applicant.noise_key.hex()
    if device_id in device_book.revoked(owner):
        raise CorralError(
            "device_revoked", "You have revoked that device. Join from a new CORRAL_HOME there."
        )
    with owner.store.writing():
        if device_id not in device_book.read(owner):
            signed = certify(keys, applicant.noise_key, applicant.evm_address, applicant.name)
            device_book.add(owner, Device(signed, applicant.recipient, applicant.xahau_account))
            summary = f"Added the device “{applicant.name}”, without the words."
            record(owner, "device", summary, device=device_id)
        invite(owner, file)  # if it cannot be written, the device is not added
    ledgers = await devices.sync(owner, progress, asked=True)
    return Admitted(device_id, _fleet_check(keys.authority_public, device_id), ledgers)


def invite(owner: Owner, file: Path) -> None:
    """An invitation is the roster, which only the owner's devices can open."""
    try:
        write_private(file, roster.write(owner).sealed, replace=False)
    except OSError as error:
        raise CorralError(
            "bad_file", f"{file} cannot be written: {error.strerror}. Name a new file."
        ) from None


def _read(file: Path, device: DeviceKeys) -> roster.Roster:
    try:
        with file.open("rb") as opened:
            fleet = roster.unseal(opened.read(_MAX_INVITATION), roster.device_secret(device))
    except OSError as error:
        raise CorralError(
            "bad_file", f"{file} cannot be read: {error.strerror}. Check the name."
        ) from None
    if not fleet or device.id not in fleet.devices:
        raise CorralError(
            "bad_invitation",
            "That file is no invitation for this computer, or is damaged, or from a newer Corral. "
            "Make a new one on your other computer.",
        )
    return fleet


async def read_invitation(owner: Owner, file: Path, passphrase: str | None) -> Invitation:
    vault = waiting_room(owner)
    if not vault.exists:
        raise CorralError("not_applied", "This computer has no code yet. Run `corral device join`.")
    _, device = await asyncio.to_thread(vault.unlock, passphrase)
    fleet = await asyncio.to_thread(_read, file, device)
    signed = fleet.devices[device.id].signed
    return Invitation(fleet, DeviceKeys(device.noise_secret, device.evm, signed))


@finishing
async def accept(owner: Owner, invitation: Invitation, passphrase: str | None) -> None:
    """On the new computer, once the check values agree."""
    waiting, fleet = waiting_room(owner), invitation.fleet
    await owner.keys.join(invitation.device, fleet.address, passphrase)
    with owner.store.writing():
        owner.store.save_fact("joined", True)
        record(owner, "device", f"Joined the fleet of {fleet.address}, without the words.")
        roster.take(owner, fleet)
    await asyncio.to_thread(waiting.destroy)


async def update(owner: Owner, file: Path) -> None:
    """For a computer that none of the daemons it knows can tell any more."""
    device = owner.keys.need_device()
    fleet = await asyncio.to_thread(_read, file, device)
    if fleet.authority != read_certificate(device.certificate).authority:
        raise CorralError("other_owner", "That file is another owner's. Nothing was changed.")
    roster.take(owner, fleet)
    for agent in owner.store.agents():
        if not agent.link.up:
            owner.links.retry(agent.id)
