"""The devices that the owner's words have certified."""

from contextlib import suppress

from corral.keys.device import Certificate, read_certificate
from corral.ledgers.interface import Progress, quietly
from corral.model.changes import SetDevice
from corral.model.errors import CorralError
from corral.model.text import quoted
from corral.owner import wallets
from corral.owner.audit.log import record
from corral.owner.context import Owner, finishing
from corral.protocol.messages import ListDevices


def revoked(owner: Owner) -> tuple[str, ...]:
    return owner.store.fact("revoked_devices", tuple[str, ...], ())


async def known(owner: Owner) -> list[Certificate]:
    """This device, then every other that a reachable daemon has met."""
    ours = read_certificate(owner.keys.need_device().certificate)
    devices = {ours.id: ours}
    await owner.links.visit(owner.store.agents(), 5)
    for agent in owner.store.agents():
        with suppress(CorralError):
            if agent.link.up:
                connection = await owner.links.get(agent.id)
                for data in await connection.ask(ListDevices(), list[bytes]):
                    if (device := read_certificate(data)).authority == ours.authority:
                        devices[device.id] = device
    return list(devices.values())


@finishing
async def revoke(owner: Owner, prefix: str, progress: Progress = quietly) -> list[str]:
    """Shut a device out of every daemon and ledger. Gives the agents that are yet to hear it."""
    owner.keys.need_owner()
    _, *others = await known(owner)
    matches = [device for device in others if device.id.startswith(prefix.strip().lower())]
    if len(matches) != 1 or not prefix.strip():
        raise CorralError(
            "unknown_device",
            f"{quoted(prefix)} does not name one other device. `corral device list` shows them.",
        )
    (device,) = matches
    with owner.store.writing():
        owner.store.save_fact("revoked_devices", sorted({*revoked(owner), device.id}))
        record(owner, "device", f"Revoked the device “{device.name}”.", device=device.id)
    agents = owner.store.agents()
    unheard = [a.name for a in agents if not (a.link.up and await owner.links.update(a.id))]
    # A factory keeps one list of devices for all of an owner's wallets.
    through = {(w.network, w.factory): agent.id for agent in agents for w in agent.wallets}
    for (network, _), agent_id in through.items():
        changes = [SetDevice(device.evm_address, False)]
        await wallets.change(owner, agent_id, network, changes, progress)
    return unheard
