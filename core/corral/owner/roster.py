"""What the owner's computers tell each other about the fleet.

The owner signs the roster, and seals it to each device and to the words. A few daemons carry it.
They can withhold it, but neither read it, change it nor bring an older one back.
"""

import asyncio
import hashlib
import time
from contextlib import suppress
from typing import Literal

import msgspec
import pyrage  # type: ignore[import-untyped]
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from msgspec import Struct
from msgspec.structs import replace

from corral.backup.sealing import decrypt, parse_recipients, recipient_of
from corral.keys.device import DeviceKeys, read_certificate, verify
from corral.model.errors import CorralError
from corral.model.networks import MAX_ASSETS, PRESETS, Network
from corral.owner import belongings, device_book, nudge_book, relay_book
from corral.owner.audit.log import record
from corral.owner.belongings import Belongings
from corral.owner.context import Owner
from corral.owner.device_book import Device
from corral.owner.records import Agent, Wallet
from corral.protocol.devices import FetchRoster, KeepRoster
from corral.protocol.messages import DaemonInfo
from corral.protocol.relays import Relay

_PURPOSE = "corral/roster/1"
_SIGNATURE = 64
_CARRIERS, _PATIENCE = 8, 3


class Roster(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    edition: int = 0
    authority: bytes
    address: str
    xahau_address: str
    agents: list[Agent]  # oldest first, so that the first few are known to every device
    networks: dict[str, Network]
    relays: dict[str, Relay]
    devices: dict[str, Device]
    revoked: tuple[str, ...]
    nudges: dict[str, nudge_book.Setting]
    belongings: Belongings


class _Kept(Struct, frozen=True):
    edition: int = 0  # the latest that this computer has taken or written
    written: int = 0  # the latest that it has written
    digest: bytes = b""  # of that one's content
    seen: tuple[str, ...] = ()  # agents, oldest first; one that is removed here is not taken again
    networks: dict[str, Network] = {}  # as last taken
    refused: dict[str, int] = {}  # by agent: an edition that it claimed and did not have
    hearsay: frozenset[str] = frozenset()  # wallets that only a roster has told of


def _kept(owner: Owner) -> _Kept:
    return owner.store.fact("roster", _Kept, _Kept())


def _keep(owner: Owner, **changes: object) -> None:
    with owner.store.writing():
        owner.store.save_fact("roster", replace(_kept(owner), **changes))


def device_secret(device: DeviceKeys) -> bytes:
    return HKDF(SHA256(), 32, None, _PURPOSE.encode()).derive(device.noise_secret)


def _oldest_first(owner: Owner) -> list[Agent]:
    rank = {agent_id: at for at, agent_id in enumerate(_kept(owner).seen)}
    return sorted(owner.store.agents(), key=lambda agent: rank.get(agent.id, len(rank)))


def _bare(agent: Agent) -> Agent:
    """Without what each computer finds out for itself."""
    return Agent(
        id=agent.id,
        name=agent.name,
        daemon_key=agent.daemon_key,
        route=agent.route,
        info=DaemonInfo(version="", signer=agent.info.signer),
        wallets=tuple(
            Wallet(network=w.network, address=w.address, factory=w.factory) for w in agent.wallets
        ),
        rhythm=agent.rhythm,
        place=agent.place,
        starter=agent.starter,
        tags=agent.tags,
    )


def write(owner: Owner) -> KeepRoster:
    """The fleet as this computer knows it. The edition rises only if that has changed."""
    keys, device, store = owner.keys.need_owner(), owner.keys.need_device(), owner.store
    with store.writing():
        kept, agents = _kept(owner), [_bare(agent) for agent in _oldest_first(owner)]
        used = sorted({wallet.network for agent in agents for wallet in agent.wallets})
        book = device_book.read(owner)
        ours = replace(book.get(device.id, Device(b"")), signed=device.certificate)
        roster = Roster(
            authority=keys.authority_public,
            address=owner.keys.vault.owner_address,
            xahau_address=store.fact("xahau_address", str, ""),
            agents=agents,
            networks={name: owner.network(name) for name in used},
            relays=relay_book.read(store, device),
            devices=book | {device.id: ours},
            revoked=device_book.revoked(owner),
            nudges=nudge_book.read(store),
            belongings=belongings.gather(owner),
        )
        digest = hashlib.sha256(msgspec.json.encode(roster, order="sorted")).digest()
        if digest == kept.digest:
            return KeepRoster(kept.written, store.fact("roster_sealed", bytes, b""))
        edition = max(time.time_ns() // 1000, kept.edition + 1)
        body = msgspec.json.encode(replace(roster, edition=edition))
        recipients = [
            each.recipient
            for device_id, each in roster.devices.items()
            if each.recipient and device_id not in roster.revoked
        ]
        recipients.append(recipient_of(keys.derive("roster")))
        signed = keys.sign(_PURPOSE.encode() + body) + body
        sealed = bytes(pyrage.encrypt(signed, parse_recipients(recipients)))
        seen = tuple(dict.fromkeys((*kept.seen, *(agent.id for agent in agents))))
        _keep(owner, edition=edition, written=edition, digest=digest, seen=seen)
        store.save_fact("roster_sealed", sealed)
    return KeepRoster(edition, sealed)


def unseal(sealed: bytes, *secrets: bytes) -> Roster | None:
    """One that its own `authority` signed: the caller still has to know that key."""
    try:
        signed = decrypt(sealed, *secrets)
        roster = msgspec.json.decode(signed[_SIGNATURE:], type=Roster)
    except (pyrage.DecryptError, OSError, ValueError, RecursionError):
        return None
    message = _PURPOSE.encode() + signed[_SIGNATURE:]
    return roster if verify(roster.authority, message, signed[:_SIGNATURE]) else None


def take(owner: Owner, roster: Roster) -> None:
    """A watcher mirrors it. A computer with the words only adds what it lacks."""
    store, device = owner.store, owner.keys.need_device()
    mirror = not owner.keys.vault.has_words
    with store.writing():
        kept = _kept(owner)
        if roster.edition <= kept.edition:
            return
        device_book.learn(owner, roster.devices.values(), roster.revoked)
        nudge_book.take(store, roster.nudges)
        relays = relay_book.read(store, device)
        relay_book.write(
            store, device, relays | roster.relays if mirror else roster.relays | relays
        )
        if roster.xahau_address:
            store.save_fact("xahau_address", roster.xahau_address)
        for network in roster.networks.values():
            _take_network(owner, network, kept.networks.get(network.name))
        listed, seen = {agent.id: agent for agent in roster.agents}, set(kept.seen)
        hearsay = kept.hearsay | (_wallets(roster.agents) - _wallets(store.agents()))
        for agent in store.agents():
            if agent.id in listed:
                _update(owner, agent, listed.pop(agent.id), mirror)
            elif mirror:
                record(owner, "membership", f"{agent.name} has left the fleet.", agent.id, by="app")
                store.remove_agent(agent.id)
        for agent in listed.values():
            if mirror or agent.id not in seen:
                store.save_agent(agent)
                summary = f"Learned of {agent.name} from another device."
                record(owner, "membership", summary, agent.id, by="app")
        belongings.take(owner, roster.belongings, roster.agents)
        order = tuple(dict.fromkeys((*(agent.id for agent in roster.agents), *kept.seen)))
        _keep(owner, edition=roster.edition, seen=order, networks=roster.networks, refused={})
        # Its writer may not have seen this computer's last edition, which then has to go out again.
        ahead = not mirror and belongings.gather(owner).changed != roster.belongings.changed
        _keep(owner, hearsay=hearsay, digest=b"" if ahead else kept.digest)


def _wallets(agents: list[Agent]) -> set[str]:
    return {wallet.address for agent in agents for wallet in agent.wallets}


def was_hearsay(owner: Owner, wallet: str) -> bool:
    """True once for a wallet that a roster brought: finding it on its ledger is still news."""
    if found := wallet in (hearsay := _kept(owner).hearsay):
        _keep(owner, hearsay=hearsay - {wallet})
    return found


def _take_network(owner: Owner, theirs: Network, before: Network | None) -> None:
    """Nodes that were chosen on this computer stay."""
    ours = owner.store.networks().get(theirs.name)
    if ours and ours != before and ours not in PRESETS:
        taken = {text.casefold() for each in ours.assets for text in (each.id, each.symbol)}
        new = [a for a in theirs.assets if not {a.id.casefold(), a.symbol.casefold()} & taken]
        theirs = replace(ours, assets=(*ours.assets, *new)[:MAX_ASSETS])
    if theirs != ours:
        owner.store.save_network(theirs.name, theirs)


def _update(owner: Owner, ours: Agent, theirs: Agent, mirror: bool) -> None:
    wallets = (*ours.wallets, *(w for w in theirs.wallets if not ours.wallet(w.network)))
    new = replace(ours, wallets=wallets)
    # With the words, a computer follows a new daemon by the ledger's record, which is never stale.
    if mirror:
        read = {wallet.address: wallet for wallet in ours.wallets}
        new = replace(
            theirs,
            wallets=tuple(read.get(wallet.address, wallet) for wallet in theirs.wallets),
            freeze_queued=ours.freeze_queued,
        )
        if theirs.daemon_key == ours.daemon_key:
            new = replace(new, info=ours.info, link=ours.link, cursor=ours.cursor)
    if new != ours:
        owner.store.save_agent(new)


async def collect(owner: Owner, *, dial: bool = False) -> None:
    """Take a later roster from any daemon that says it has one."""
    device = owner.keys.need_device()
    if dial:
        await owner.links.visit(_oldest_first(owner)[:_CARRIERS], _PATIENCE)
    authority = read_certificate(device.certificate).authority
    before, kept = {agent.id: agent for agent in owner.store.agents()}, _kept(owner)
    for agent in sorted(before.values(), key=lambda each: -each.info.roster):
        claimed = agent.info.roster
        if claimed <= kept.edition:
            break
        if not agent.link.up or kept.refused.get(agent.id) == claimed:
            continue
        with suppress(CorralError):
            sealed = await (await owner.links.get(agent.id)).ask(FetchRoster(), bytes)
            words = [keys.derive("roster")] if (keys := owner.keys.owner) else []
            roster = unseal(sealed, device_secret(device), *words)
            if roster and roster.authority == authority:
                take(owner, roster)
            # Locked, a computer that was set up from the words has no key to it yet.
            if (words or not owner.keys.vault.has_words) and _kept(owner).edition < claimed:
                _keep(owner, refused=_kept(owner).refused | {agent.id: claimed})
        kept = _kept(owner)
    for agent in before.values():
        if not (now := owner.store.agent(agent.id)):
            owner.links.drop(agent.id)
        elif (now.daemon_key, now.route) != (agent.daemon_key, agent.route):
            await owner.links.hang_up(agent.id)


async def publish(owner: Owner) -> bool:
    """Hand this computer's roster to a few daemons. Gives whether any has it."""
    keys, command = owner.keys.need_owner(), write(owner)

    def has_it(agent: Agent) -> bool:
        return command.edition <= agent.info.roster <= _kept(owner).edition

    async def hand_to(agent: Agent) -> None:
        with suppress(CorralError):
            await (await owner.links.get(agent.id)).call(command, keys)

    first = _oldest_first(owner)[:_CARRIERS]
    if not any(map(has_it, first)):
        await owner.links.visit(first, _PATIENCE)
        await collect(owner)  # or this edition would bury what another computer has added
        command = write(owner)
    carriers = [agent for agent in _oldest_first(owner) if agent.link.up][:_CARRIERS]
    await asyncio.gather(*(hand_to(a) for a in carriers if a.info.roster < command.edition))
    return any(map(has_it, owner.store.agents()))
