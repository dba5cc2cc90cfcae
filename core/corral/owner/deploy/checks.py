"""Everything about a deployment that can be found wrong before anything is changed."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from corral.channel import carrier
from corral.hosts.build import this_build
from corral.hosts.interface import Needs
from corral.model.errors import CorralError
from corral.model.networks import LEZ
from corral.model.text import parse_name, quoted
from corral.owner import lez, relay_book, wallets
from corral.owner.context import Owner
from corral.owner.deploy import folder
from corral.owner.deploy.records import Funding, Plan


def tidied(owner: Owner, plan: Plan) -> Plan:
    """The same plan, however it was typed. Needs no network."""
    network = owner.network(plan.network)
    if network.ledger == LEZ:
        raise lez.needs_other_wallet(parse_name(plan.name))
    funding: dict[str, Funding] = {}
    for each in plan.funding:
        asset = network.asset(each.asset)
        if asset.symbol in funding:
            raise CorralError("bad_amount", f"{asset.symbol} is funded twice. Give one amount.")
        funding[asset.symbol] = Funding(asset.plain(asset.parse(each.amount)), asset.symbol)
    return replace(
        plan,
        name=parse_name(plan.name),
        network=network.name,
        limits={network.asset(asset).id: limit for asset, limit in plan.limits.items()},
        folder=str(Path(plan.folder).expanduser().resolve()) if plan.folder else "",
        funding=tuple(funding[symbol] for symbol in sorted(funding)),
        relay=" ".join(plan.relay.split()).casefold(),
    )


async def needs(owner: Owner, plan: Plan) -> Needs:
    size = 0
    if plan.folder:
        size = await asyncio.to_thread(folder.measure, Path(plan.folder), owner.home)
    return Needs(await asyncio.to_thread(this_build), plan.pixi, size)


async def check_money(owner: Owner, plan: Plan) -> None:
    account = await wallets.fee_account(owner, plan.network)
    network, needed = account.network, account.needed
    for each in plan.funding:
        asset = network.asset(each.asset)
        if asset == network.coin:
            needed += asset.parse(each.amount)
        else:
            await wallets.require_funds(owner, network.name, asset, asset.parse(each.amount))
    if account.balance < needed:
        raise CorralError(
            "insufficient_funds",
            f"This takes about {network.coin.show(needed)} on {network.label}, with fees, and "
            f"your address {account.address} holds {network.coin.show(account.balance)}. Nothing "
            "was changed. Send it more first.",
        )


async def check_relay(owner: Owner, plan: Plan) -> None:
    if not plan.relay:
        return
    book = relay_book.read(owner.store, owner.keys.need_device())
    relay = next((each for name, each in book.items() if name.casefold() == plan.relay), None)
    if not relay:
        raise CorralError(
            "unknown_relay",
            f"You have no relay called {quoted(plan.relay)}. Add it with `corral relay add`.",
        )
    await carrier.check(relay)
