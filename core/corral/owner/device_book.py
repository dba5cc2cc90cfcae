"""The other devices that this computer knows of, and which of them are revoked."""

from collections.abc import Iterable

from msgspec import Struct

from corral.keys.device import Certificate, read_certificate
from corral.owner.audit.log import record
from corral.owner.context import Owner

TOPIC = "devices"


class Device(Struct, frozen=True):
    """One that was set up from the words has a certificate only, and looks after itself."""

    signed: bytes
    recipient: str = ""  # for age: the roster is sealed to it
    xahau_account: str = ""

    @property
    def certificate(self) -> Certificate:
        return read_certificate(self.signed)


def read(owner: Owner) -> dict[str, Device]:
    return owner.store.fact("devices", dict[str, Device], {})


def revoked(owner: Owner) -> tuple[str, ...]:
    return owner.store.fact("revoked_devices", tuple[str, ...], ())


def add(owner: Owner, device: Device) -> None:
    with owner.store.writing():
        owner.store.save_fact("devices", read(owner) | {device.certificate.id: device})
        owner.store.touch(TOPIC)


def revoke(owner: Owner, device_id: str) -> None:
    with owner.store.writing():
        owner.store.save_fact("revoked_devices", sorted({*revoked(owner), device_id}))
        owner.store.touch(TOPIC)


def learn(owner: Owner, devices: Iterable[Device], shut_out: Iterable[str] = ()) -> None:
    """Take in what a daemon or another computer knows. Nothing is ever dropped."""
    ours = read_certificate(owner.keys.need_device().certificate)
    with owner.store.writing():
        for device in devices:
            certificate = device.certificate
            known = read(owner).get(certificate.id)
            if certificate.authority != ours.authority:
                continue
            if not known or (device.recipient and not known.recipient):
                add(owner, device)
            if not known and certificate.id != ours.id:
                summary = f"Learned of the device “{certificate.name}”."
                record(owner, "device", summary, by="app", device=certificate.id)
        for device_id in sorted(set(shut_out).difference(revoked(owner))):
            revoke(owner, device_id)
            known = read(owner).get(device_id)
            name = known.certificate.name if known else device_id[:8]
            summary = f"Learned that the device “{name}” is revoked."
            record(owner, "device", summary, by="app", device=device_id)
