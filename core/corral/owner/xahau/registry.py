"""Registries on Xahau: installing one, entering agents in it, and looking others up.

This loads the Xahau client: import it on first use.
"""

import unicodedata
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from corral.ledgers.interface import Progress, quietly
from corral.ledgers.xahau import registry, remarks
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.addresses import parse_payee
from corral.ledgers.xahau.client import Client, unfunded
from corral.ledgers.xahau.installing import DROPS_A_BYTE
from corral.ledgers.xahau.reading import Ledger
from corral.model.errors import CorralError
from corral.model.networks import XAH, Network
from corral.model.registry import MAX_DESCRIPTOR, Entry, Registry, Status
from corral.owner import wallets
from corral.owner.context import Owner, finishing
from corral.owner.xahau import accounts

DEFAULT_FEE = 1_000_000
PERMANENCE = (
    "Disable this registry's master key for good? Nobody, you included, could then change its Hook "
    "or burn its tokens, and the fees that it collects could never be taken out."
)
_FEE_ROOM = 100_000
_OWNED = 4  # the Hook and its terms; a node wants two more spare before it stores the first entry
_DEFAULTS = "registries"


class Quote(Struct, frozen=True):
    """What `register` will do, and what it costs the owner beyond the ledger's fees."""

    agent_id: str
    registry: Registry
    descriptor: str
    cost: int
    summary: str


def _address(network: Network, text: str) -> str:
    return parse_payee(text, testnet=network.testnet).address


def _remember(owner: Owner, found: Registry) -> None:
    known = owner.store.fact(_DEFAULTS, dict[str, str], {})
    owner.store.save_fact(_DEFAULTS, known | {found.network: found.address})


def _default(owner: Owner, network: Network) -> str:
    return owner.store.fact(_DEFAULTS, dict[str, str], {}).get(network.name, "")


def _chosen(owner: Owner, network: Network, address: str) -> str:
    """Without an address: the registry that was last installed or registered in."""
    if address.strip():
        return _address(network, address)
    if known := _default(owner, network):
        return known
    raise CorralError(
        "no_registry",
        f"No registry is known on {network.label}. Give one's address, or install your own with "
        "`corral registry install`.",
    )


async def _client(owner: Owner, network: str | None) -> Client:
    return (await accounts.custody(owner, network)).client


async def _own(owner: Owner, network: str | None, address: str = "") -> Account:
    """The owner's registry of that address, or the first that is not finished.

    They are numbered without gaps, so that the words alone find them all.
    """
    for number in count():
        account = await accounts.account(owner, network, f"registry/{number}")
        if account.address == address or not await registry.is_open(
            account.client, account.address
        ):
            return account
    raise AssertionError


async def install_cost(owner: Owner, network: str | None = None) -> int:
    server = await (await _client(owner, network)).server()
    return server.reserve(_OWNED) + DROPS_A_BYTE * len(registry.code()) + _FEE_ROOM


@finishing
async def install(
    owner: Owner, network: str | None = None, fee: int = DEFAULT_FEE, progress: Progress = quietly
) -> Registry:
    """Follow it with the offer in `PERMANENCE`. After a failure, it goes on where it stopped."""
    main, account = await accounts.account(owner, network), await _own(owner, network)
    ledger = await Ledger.latest(main.client)
    if not ledger.entry_reserve <= fee <= 10**15:
        raise CorralError(
            "bad_fee",
            f"The fee has to cover an entry's reserve, {XAH.show(ledger.entry_reserve)}, and be "
            f"at most {XAH.show(10**15)}. Nothing was done; choose another.",
        )
    if not await ledger.account(main.address):
        raise unfunded(main.address)
    if not await registry.runs_our_hook(main.client, account.address):
        root = await main.client.account(account.address)
        short = await install_cost(owner, network) - (root.balance if root else 0)
        if short > 0:
            await wallets.require_funds(owner, main.network.name, XAH, short)
            progress("Opening the registry's account")
            await main.give(account.address, short - (0 if root else ledger.account_reserve))
        progress("Installing the Registry Hook")
        cap = main.network.fee_cap + DROPS_A_BYTE * len(registry.code())
        await account.do(registry.install(), fee_cap=cap)
    progress("Setting its fee")
    await account.do(registry.open_with(fee))
    _remember(owner, found := await registry.describe(main.client, account.address))
    return found


@finishing
async def make_permanent(owner: Owner, address: str = "", network: str | None = None) -> Registry:
    """Disable the master key of a registry of the owner's. This cannot be undone."""
    client = await _client(owner, network)
    found = await registry.describe(client, _chosen(owner, client.network, address))
    if not found.permanent:
        if (account := await _own(owner, network, found.address)).address != found.address:
            raise CorralError("other_owner", "Other words own that registry. Nothing was changed.")
        for tx in registry.make_permanent():
            # A move to new words has disabled its master key already.
            if not (await registry.describe(client, found.address)).permanent:
                await account.do(tx)
    return await registry.describe(client, found.address)


def _descriptor(text: str) -> str:
    descriptor = " ".join(unicodedata.normalize("NFC", text).split())
    if not descriptor.isprintable() or len(descriptor.encode()) > MAX_DESCRIPTOR:
        raise CorralError(
            "bad_descriptor",
            f"A description holds {MAX_DESCRIPTOR} bytes of visible characters. Shorten it.",
        )
    return descriptor


async def quote(
    owner: Owner, agent_id: str, address: str = "", descriptor: str = "", network: str | None = None
) -> Quote:
    name, descriptor = owner.agent(agent_id).name, _descriptor(descriptor)
    identity = await accounts.identity(owner, agent_id, network)
    client = identity.client
    if holder := await registry.holder(client, identity.address):
        raise CorralError(
            "already_registered",
            f"{name} has its identity token already, held by {holder}. Nothing was paid. See it "
            "with `corral registry show`.",
        )
    found = await registry.describe(client, _chosen(owner, client.network, address))
    cost = found.fee + (await Ledger.latest(client)).entry_reserve
    summary = (
        f"You pay {XAH.show(cost)} to enter {name} in the registry {found.address}. Anyone can "
        f"then see that it is yours. {found.trust}"
    )
    return Quote(agent_id, found, descriptor, cost, summary)


@finishing
async def register(owner: Owner, quoted: Quote, progress: Progress = quietly) -> Entry:
    """Mint the agent's token, with the owner's money, and confirm that the agent is theirs."""
    network, address = quoted.registry.network, quoted.registry.address
    main = await accounts.account(owner, network)
    identity = await accounts.identity(owner, quoted.agent_id, network)
    if not await registry.holder(main.client, identity.address):
        spare = await (await Ledger.latest(main.client)).spare(identity.address)
        # Its fee float stays whole, and a second try does not pay the first one's money again.
        if (short := quoted.cost + identity.network.fee_float - spare) > 0:
            await wallets.require_funds(owner, network, XAH, short)
            progress("Giving its identity the fee")
            await main.give(identity.address, short)
        progress("Minting its token")
        fee = quoted.registry.fee
        await identity.do(registry.register(address, fee, main.address, quoted.descriptor))
    _remember(owner, quoted.registry)
    progress("Confirming that it is yours")
    return await confirm(owner, identity.address, address, network)


def _ours(owner: Owner, network: Network) -> dict[str, str]:
    """The names of the owner's agents by their identities, while the vault is unlocked."""
    keys, agents = owner.keys.owner, owner.store.agents()
    held = [(agent.name, wallet) for agent in agents if (wallet := agent.wallet(network.name))]
    ours = keys.xahau_on(network.chain_id) if keys else None
    return {ours.identity(w.address).address: name for name, w in held} if ours else {}


async def _identity(owner: Owner, client: Client, text: str) -> str:
    """From the name of one of the owner's agents, or from any address."""
    wanted = " ".join(text.split()).casefold()
    for agent in owner.store.agents():
        if wanted in (agent.name.casefold(), agent.id):
            treasury = accounts.treasury(owner, agent.id, client.network.name).address
            return (await (await Ledger.latest(client)).known_config(treasury)).identity
    return _address(client.network, text)


async def look_up(
    owner: Owner, agent: str, address: str = "", network: str | None = None
) -> tuple[Registry, Entry]:
    """`agent` is a name or an address. Without a registry's address, its token leads there."""
    client = await _client(owner, network)
    identity = await _identity(owner, client, agent)
    holder = await registry.holder(client, identity)
    if not holder and not await client.account(identity):
        raise unfunded(identity)
    where = holder or _default(owner, client.network)
    if address.strip():
        where = _address(client.network, address)
    entry = await registry.entry_of(client, where, identity) if where else None
    if not entry:
        raise CorralError(
            "not_registered",
            f"{identity} is not in {f'the registry {where}' if where else 'a registry'}. Enter an "
            "agent of yours with `corral registry register`.",
        )
    if not holder:
        raise remarks.burnt()
    name = _ours(owner, client.network).get(identity, "")
    return await registry.describe(client, where), replace(entry, name=name)


async def browse(owner: Owner, address: str = "", network: str | None = None) -> Registry:
    client = await _client(owner, network)
    found = await registry.browse(client, _chosen(owner, client.network, address))
    names = _ours(owner, client.network)
    entries = (replace(entry, name=names.get(entry.agent, "")) for entry in found.entries)
    return replace(found, entries=tuple(entries))


def _require_owner(entry: Entry, main: Account) -> None:
    if entry.owner != main.address:
        raise CorralError(
            "not_owner",
            f"{entry.agent} names {entry.owner} as its owner, not you. Nothing was sent.",
        )


@finishing
async def confirm(owner: Owner, agent: str, address: str = "", network: str | None = None) -> Entry:
    """Say in public that an agent which names this owner is indeed theirs."""
    main = await accounts.account(owner, network)
    found, entry = await look_up(owner, agent, address, network)
    _require_owner(entry, main)
    if entry.status is not Status.CLAIMED:
        return entry
    await main.do(registry.vouch(found.address, entry.agent))
    return replace(entry, status=Status.CONFIRMED)


@finishing
async def name_successor(
    owner: Owner, agent: str, successor: str, network: str | None = None
) -> Entry:
    """For an identity that is spoilt or retired. This cannot be undone."""
    main = await accounts.account(owner, network)
    found, heir = await look_up(owner, successor, network=network)
    identity = await _identity(owner, main.client, agent)
    if not (entry := await registry.entry_of(main.client, found.address, identity)):
        raise CorralError(
            "not_registered", f"Both must be in the registry {found.address}. Nothing was sent."
        )
    for each in (entry, heir):
        _require_owner(each, main)
    if entry.successor != heir.agent:
        if entry.successor or heir.status is not Status.CONFIRMED or heir.agent == entry.agent:
            raise CorralError(
                "bad_successor",
                "An agent gets one successor: another agent that you have confirmed, and that has "
                "no successor itself. Nothing was sent.",
            )
        await main.do(registry.vouch(found.address, entry.agent, heir.agent))
    name = _ours(owner, main.network).get(identity, "")
    return replace(entry, status=Status.SUCCEEDED, successor=heir.agent, name=name)
