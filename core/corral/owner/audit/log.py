"""Putting what this device does into the audit log. Quick to import."""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from corral.owner.audit.chain import Entry
    from corral.owner.context import Owner

_MOVEMENTS = "funding", "withdrawal"


def record(
    owner: "Owner",
    kind: str,
    summary: str,
    agent_id: str = "",
    *,
    by: Literal["owner", "device", "app"] | None = None,
    **details: object,
) -> None:
    """Inside `store.writing()`, the entry stands or falls with what it records.

    `kind` is a word to filter by, such as `limits`, `recovery` or `membership`. `by` is the
    authority that it took: the owner's unless the vault is locked, and `app` for what Corral does
    unasked. `details` are kept as text, `amount` and `asset` in columns of their own.
    """
    authority = by or ("owner" if owner.keys.unlocked else "device")
    store, device = owner.store, owner.keys.device
    actor = actor_of(device.id) if device else "app"
    with store.writing():
        if device and store.fact("audited_device", str, "") != device.id:
            from corral.keys.device import read_certificate

            store.save_fact("audited_device", device.id)
            name = read_certificate(device.certificate).name
            words = f"This log is kept by the device “{name}”, which the owner has certified."
            store.add_entry("device", words, "", actor, "app", {"device": device.id})
        store.add_entry(kind, summary, agent_id, actor, authority, details)


def movements(owner: "Owner", agent_id: str, limit: int) -> list["Entry"]:
    """The latest that the owner has put into an agent's wallets, and taken out, from here."""
    found = (owner.store.entries(agent_id=agent_id, kind=kind, limit=limit) for kind in _MOVEMENTS)
    return [entry for entries in found for entry in entries]


def actor_of(device_id: str) -> str:
    return f"device {device_id[:16]}"
