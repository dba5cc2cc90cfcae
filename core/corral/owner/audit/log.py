"""Putting what this device does into the audit log. Quick to import."""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from corral.owner.context import Owner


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
    actor = f"device {device.id[:16]}" if (device := owner.keys.device) else "this computer"
    owner.store.add_entry(kind, summary, agent_id, actor, authority, details)
