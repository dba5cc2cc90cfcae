"""Creating an agent's wallet, setting its limits and taking money out."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from weakref import WeakValueDictionary

from msgspec import Struct
from msgspec.structs import replace

from corral.ledgers.interface import Custody, Progress, SetDeviceAccount, quietly
from corral.ledgers.xahau import payees
from corral.ledgers.xahau.addresses import Payee, x_address
from corral.model.addresses import parse_address, parse_lez_address
from corral.model.amounts import Asset
from corral.model.changes import Change, SetDevice, SetFeeBudget, SetLimit, SetSigner, Withdraw
from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.model.networks import LEZ, XAHAU, Network, no_lez_account, other_than
from corral.owner import checking, fleet_record, lez
from corral.owner.audit import wallet_changes
from corral.owner.audit.log import record as audit
from corral.owner.context import Owner, finishing
from corral.owner.payees.book import Book, resolve
from corral.owner.records import Wallet
from corral.owner.rekey import records as rekey
from corral.owner.signers import book as signer_book
from corral.owner.xahau import accounts
from corral.protocol.messages import Recheck

_topping_up = WeakValueDictionary[tuple[Owner, str], asyncio.Lock]()


class FeeAccount(Struct, frozen=True):
    """The owner's own address, which pays network fees."""

    network: Network
    address: str
    balance: int
    needed: int  # about what one more wallet takes, with the floats of its signer and this device

    @property
    def enough(self) -> bool:
        return self.balance >= self.needed


class Withdrawal(Struct, frozen=True):
    agent_id: str
    network: str
    asset: Asset
    amount: int | None  # None: everything
    to: str
    tag: int | None = None
    name: str = ""  # the payee's, in the address book

    @property
    def summary(self) -> str:
        return f"all {self.asset.symbol}" if self.amount is None else self.asset.show(self.amount)


def funding_link(network: Network, address: str) -> str:
    """For a QR code (EIP-681). It names the chain, so that a phone's wallet picks the right one."""
    return address if network.ledger != "evm" else f"ethereum:{address}@{network.chain_id}"


def own_address(owner: Owner, network: Network) -> str:
    """The owner's address on a network. It pays the owner's fees."""
    if network.ledger == LEZ:
        return ""  # there are no fees, and Corral keeps no account for the owner
    return (
        accounts.address(owner, network.name)
        if network.ledger == XAHAU
        else owner.keys.vault.owner_address
    )


def home_address(owner: Owner, wallet: Wallet) -> str:
    """Where withdrawals go by default: to whichever key of the owner has the wallet."""
    signer = signer_book.of(owner, wallet)
    return signer.address if signer else own_address(owner, owner.network(wallet.network))


def device_address(owner: Owner, network: Network) -> str:
    """What this device pays its fees from. Open the network's custody first, for its imports."""
    key = owner.keys.need_device().evm
    if network.ledger != XAHAU:
        return key.address
    from corral.keys.xahau import local_key

    return local_key(key).address


async def fee_account(owner: Owner, network: str) -> FeeAccount:
    custody = await owner.custody(network)
    address = own_address(owner, custody.network)
    first = not any(agent.wallet(custody.network.name) for agent in owner.store.agents())
    needed = await custody.creation_cost(first=first) + 2 * custody.network.fee_float
    step = 10 ** max(0, len(str(needed)) - 2)  # up to two figures: it is only an estimate
    return FeeAccount(
        custody.network, address, await custody.balance(address), -(-needed // step) * step
    )


async def device_upkeep(
    owner: Owner, custody: Custody, factory: str | None, other: tuple[str, str] | None = None
) -> list[Change]:
    """What it takes for this device to be able to freeze the whole fleet on its own.

    Or for an `other`, given by its addresses on EVM networks and on Xahau.
    """
    network, device = custody.network, owner.keys.need_device().evm.address
    if network.ledger == LEZ:
        return []
    fleet = sum(1 for agent in owner.store.agents() if agent.wallet(network.name))
    wanted = network.fee_float + fleet * network.fee_cap // 4
    account = device_address(owner, network)
    if other:
        device, account = other[0], other[network.ledger == XAHAU]
    short = wanted - await custody.balance(account)
    spare = await custody.balance(own_address(owner, network)) - network.fee_cap
    gift = short if wanted // 2 < short <= spare else 0
    if not gift and factory and await custody.knows_device(factory, device):
        return []
    if network.ledger == XAHAU:
        return [SetDeviceAccount(device, True, gift, account)]
    return [SetDevice(device, True, gift)]


@finishing
async def create(
    owner: Owner,
    agent_id: str,
    network_name: str,
    limits: Mapping[str, Limit],
    progress: Progress = quietly,
) -> Wallet:
    """`limits` is by asset id. After a failure at any step, calling it again goes on from there."""
    keys, agent = owner.keys.need_owner(), owner.agent(agent_id)
    custody = await owner.custody(network_name, signing=True)
    network = custody.network
    rekey.need_moved(owner, network.name)
    if existing := agent.wallet(network.name):
        raise CorralError(
            "wallet_exists", f"{agent.name} already has {existing.address} on {network.label}."
        )
    if network.ledger == LEZ and not agent.wallets:
        raise lez.needs_other_wallet(agent.name)
    progress(f"Checking {network.label}")
    changes = [
        SetSigner(parse_address(agent.info.signer), network.fee_float, 0),
        SetFeeBudget(Limit(network.fee_float, network.fee_budget)),
        *(SetLimit(asset, limit) for asset, limit in limits.items() if limit.per_payment),
        *await device_upkeep(owner, custody, None),
    ]
    if network.ledger == XAHAU:
        changes = await accounts.with_regular_key(owner, agent_id, changes)
    try:
        found = await custody.create(keys, agent.id, changes, progress)
    except CorralError as error:
        if error.code != "no_gas":
            raise
        account = await fee_account(owner, network.name)  # for the whole job, not its next step
        raise CorralError(
            "no_gas",
            f"A wallet on {network.label} takes about {network.coin.about(account.needed)} in "
            f"fees. Send that much to your address, {account.address}, and try again.",
        ) from None
    # Before the address is shown, so that money never goes where the words cannot find it.
    progress("Recording it for your 24 words to find")
    record = fleet_record.seal(keys, agent, found.address, network)
    await custody.write_record(keys, replace(found, record=record))
    with owner.store.writing():
        wallet = Wallet(network=network.name, address=found.address, factory=found.factory)
        others = [each for each in owner.agent(agent_id).wallets if each.network != network.name]
        owner.store.update_agent(agent_id, wallets=(*others, wallet))
        audit(owner, "wallet", f"Created its wallet {found.address} on {network.label}.", agent_id)
        wallet_changes.done(owner, agent_id, network, changes)
    progress("Telling the agent")
    await owner.links.update(agent_id)
    await set_limits(owner, agent_id, network.name, limits, progress)
    return owner.wallet(agent_id, network.name)


@finishing
async def set_limits(
    owner: Owner,
    agent_id: str,
    network: str | None,
    limits: Mapping[str, Limit],
    progress: Progress = quietly,
) -> None:
    """Assets that `limits` leaves out keep theirs. What has been spent stays spent."""
    owner.keys.need_owner()
    holdings = (await checking.current_view(owner, agent_id, network)).holdings
    changes = [
        SetLimit(asset, limit)
        for asset, limit in limits.items()
        if limit != holdings[asset].limit or holdings[asset].raised_until
    ]
    if changes:
        await change(owner, agent_id, network, changes, progress)


async def change(
    owner: Owner,
    agent_id: str,
    network: str | None,
    changes: Sequence[Change],
    progress: Progress = quietly,
) -> str:
    keys, wallet = owner.keys.need_owner(), owner.wallet(agent_id, network)
    custody = await owner.custody(wallet.network, signing=True)
    rekey.need_moved(owner, wallet.network)
    if custody.network.ledger == XAHAU:
        changes = await accounts.with_regular_key(owner, agent_id, changes)
    topping_up = _topping_up.setdefault((owner, wallet.network), asyncio.Lock())
    async with AsyncExitStack() as stack:
        # Of changes that are under way together, only one tops this device up.
        if not (changes and topping_up.locked()):
            await stack.enter_async_context(topping_up)
            changes = [*changes, *await device_upkeep(owner, custody, wallet.factory)]
        wallet_changes.expect(owner, agent_id, custody.network, changes)
        tx = await custody.change(keys, wallet.address, changes, progress)
    wallet_changes.done(owner, agent_id, custody.network, changes, tx)
    await _changed(owner, agent_id, network)
    return tx


async def _changed(owner: Owner, agent_id: str, network: str | None) -> None:
    with suppress(CorralError):  # it is done, whether or not the node answers again
        await checking.current_view(owner, agent_id, network)
    if owner.agent(agent_id).link.up:
        with suppress(CorralError, TimeoutError):
            async with asyncio.timeout(2):
                await (await owner.links.get(agent_id)).call(Recheck())


@finishing
async def fund(
    owner: Owner,
    agent_id: str,
    network: str | None,
    amount: str,
    asset: str,
    progress: Progress = quietly,
) -> str:
    """Move money from the owner's own address into a wallet. Gives the transaction."""
    keys, wallet = owner.keys.need_owner(), owner.wallet(agent_id, network, asset)
    custody = await owner.custody(wallet.network, signing=True)
    known = custody.network.asset(asset)
    units = known.parse(amount)
    await require_funds(owner, wallet.network, known, units)
    progress(f"Sending {known.show(units)} to the wallet")
    tx = await custody.transfer(keys, known, units, wallet.address)
    audit(
        owner,
        "funding",
        f"Sent {known.show(units)} to its wallet.",
        agent_id,
        amount=known.plain(units),
        asset=known.symbol,
        network=wallet.network,
        tx=tx,
    )
    await _changed(owner, agent_id, wallet.network)
    return tx


async def require_funds(owner: Owner, network: str, asset: Asset, units: int) -> None:
    custody = await owner.custody(network)
    if units and custody.network.ledger == LEZ:
        raise no_lez_account()
    address = own_address(owner, custody.network)
    held = await custody.balance(address, asset)
    if held < units:
        raise CorralError(
            "insufficient_funds",
            f"Your address {address} holds {asset.show(held)}, not {asset.show(units)}. Nothing "
            "was moved. Send it more, or fund the wallet from elsewhere.",
        )


def payee(owner: Owner, wallet: Wallet, text: str, tag: int | None) -> tuple[str, int | None]:
    """An address and tag that this wallet can pay, from an address or a payee's name."""
    chain = owner.network(wallet.network)
    if chain.ledger != LEZ:
        text, tag = resolve(owner, chain, text, tag)
    if chain.ledger == XAHAU:
        return payees.payee(chain, text, tag, wallet.address)
    if tag is not None:
        raise CorralError("bad_tag", f"{chain.label} has no destination tags. Leave it out.")
    if chain.ledger == LEZ:
        return other_than(wallet.address, parse_lez_address(text)), None
    return chain.payee(text, wallet.address), None


async def plan_withdrawal(
    owner: Owner,
    agent_id: str,
    network: str | None,
    amount: str,
    asset: str,
    to: str = "",
    tag: int | None = None,
) -> Withdrawal:
    """Read what was typed and check it. `amount` may be `all`; `to` defaults to the owner."""
    wallet = owner.wallet(agent_id, network, asset)
    chain = (await owner.custody(wallet.network)).network
    known = chain.asset(asset)
    units = None if amount.strip().casefold() == "all" else known.parse(amount)
    balance = (await checking.current_view(owner, agent_id, chain.name)).holdings[known.id].balance
    wallet = owner.wallet(agent_id, chain.name)  # as just read: it may have changed hands
    to, tag = payee(owner, wallet, to.strip() or home_address(owner, wallet), tag)
    if balance is not None and balance < (units or 1):
        raise CorralError(
            "insufficient_funds", f"The wallet holds {known.show(balance)}. Nothing was moved."
        )
    return Withdrawal(agent_id, wallet.network, known, units, to, tag, Book(owner).name_at(to, tag))


@finishing
async def withdraw(owner: Owner, plan: Withdrawal, progress: Progress = quietly) -> str:
    """Needs no daemon, and works on a frozen wallet. Gives the transaction."""
    to = plan.to
    if plan.tag is not None:
        await owner.custody(plan.network)  # for its imports
        to = x_address(Payee(to, plan.tag), testnet=owner.network(plan.network).testnet)
    changes = [Withdraw(plan.asset.id, to, plan.amount)]
    return await change(owner, plan.agent_id, plan.network, changes, progress)
