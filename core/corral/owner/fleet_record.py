"""What the factory keeps, encrypted, for each wallet: enough to find its agent again."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from corral.keys.owner import OwnerKeys
from corral.ledgers import life
from corral.ledgers.interface import Found
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.life import Rhythm
from corral.model.networks import PRESETS, XAHAU, Network
from corral.owner.context import Owner
from corral.owner.records import Agent, Place, Site, Starter, Wallet

PURPOSE = "fleet-record"


class FleetRecord(msgspec.Struct, frozen=True, array_like=True):
    """An array, since every 32 bytes on chain cost gas. Later versions only add to its end."""

    version: Literal[1]
    wallet: str
    agent_id: bytes
    name: str
    daemon_key: bytes
    route: str
    signer: str
    network: str  # the name that the daemon's journal knows it by
    tokens: tuple[tuple[str, str, int], ...]  # that the owner added to it
    keeps_pulse: bool  # only then are the rest given, but for a leased place
    rhythm: Rhythm = Rhythm()
    place: Place | None = None
    starter: Starter | None = None
    tags: tuple[str, ...] = ()

    @property
    def site(self) -> Site:
        return Site(self.daemon_key.hex(), self.route, self.signer, self.place)

    @property
    def assets(self) -> list[Asset]:
        return [Asset(*token) for token in self.tokens]


def _tokens(network: Network) -> tuple[tuple[str, str, int], ...]:
    listed = {asset for preset in PRESETS if preset.name == network.name for asset in preset.assets}
    return tuple((a.id, a.symbol, a.decimals) for a in network.assets[1:] if a not in listed)


def seal(keys: OwnerKeys, agent: Agent, wallet: str, network: Network) -> bytes:
    identity, key = bytes.fromhex(agent.id), bytes.fromhex(agent.daemon_key)
    pulse, name = agent.pulse_wallet, network.name
    evm = wallet.startswith("0x")  # other ledgers have little room, and their tokens are left out
    keeps_pulse = pulse.network == name if pulse and name else evm
    tokens = _tokens(network) if evm else ()
    daemon = key, agent.route, agent.info.signer
    record = FleetRecord(1, wallet, identity, agent.name, *daemon, name, tokens, keeps_pulse)
    if keeps_pulse:
        record = replace(record, rhythm=agent.rhythm, starter=agent.starter)
        if evm:
            record = replace(record, place=agent.place, tags=agent.tags)
    if not evm and agent.place and agent.place.lease:
        record = replace(record, place=agent.place)  # or the words would not find what it pays for
    return keys.seal(PURPOSE, msgspec.msgpack.encode(record))


def unseal(keys: OwnerKeys, found: Found) -> FleetRecord | None:
    """None unless these words wrote it for this very wallet: a node cannot slip one in."""
    try:
        record = msgspec.msgpack.decode(keys.open(PURPOSE, found.record), type=FleetRecord)
    except (CorralError, msgspec.DecodeError, RecursionError):
        return None
    return record if record.wallet == found.address else None


async def read(owner: Owner, wallet: Wallet) -> FleetRecord | None:
    keys, network = owner.keys.need_owner(), owner.network(wallet.network)
    address = owner.keys.vault.owner_address
    sealed = await life.fleet_record(network, wallet.factory, address, wallet.address)
    return unseal(keys, Found(wallet.address, wallet.factory, sealed))


async def record_tokens(owner: Owner, agent_id: str) -> None:
    """Add those that were listed since. The rest stays: another laptop may know it better."""
    for wallet in owner.agent(agent_id).wallets:
        network, fact = owner.network(wallet.network), f"tokens_recorded/{wallet.address}"
        tokens = _tokens(network) if network.ledger != XAHAU else ()
        if owner.store.fact(fact, set[str], set()) >= (ids := {token[0] for token in tokens}):
            continue
        if not (record := await read(owner, wallet)):
            continue
        known = {token[0] for token in record.tokens}
        if new := tuple(token for token in tokens if token[0] not in known):
            await _rewrite(owner, wallet, replace(record, tokens=record.tokens + new))
        owner.store.save_fact(fact, sorted(ids))


async def record_tags(owner: Owner, agent_id: str) -> None:
    """Likewise, only its tags change."""
    agent = owner.agent(agent_id)
    if not (wallet := agent.pulse_wallet) or not (record := await read(owner, wallet)):
        raise CorralError("no_record", f"The ledger has no record of {agent.name} to add tags to.")
    if record.tags != agent.tags:
        await _rewrite(owner, wallet, replace(record, tags=agent.tags))


async def _rewrite(owner: Owner, wallet: Wallet, record: FleetRecord) -> None:
    keys, custody = owner.keys.need_owner(), await owner.custody(wallet.network, signing=True)
    sealed = keys.seal(PURPOSE, msgspec.msgpack.encode(record))
    await custody.write_record(keys, Found(wallet.address, wallet.factory, sealed))


async def write(owner: Owner, agent_id: str) -> None:
    """The agent as this computer knows it, beside each of its wallets."""
    for wallet in owner.agent(agent_id).wallets:
        keys, custody = owner.keys.need_owner(), await owner.custody(wallet.network, signing=True)
        record = seal(keys, owner.agent(agent_id), wallet.address, custody.network)
        await custody.write_record(keys, Found(wallet.address, wallet.factory, record))
