"""Putting the Hook on a treasury, and paying for the reserves that it needs."""

import asyncio

from corral.ledgers.xahau import ids, installing
from corral.ledgers.xahau import treasury_codec as hook
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.reading import Ledger
from corral.ledgers.xahau.rpc import Json
from corral.ledgers.xahau.treasury_codec import Config
from corral.model.amounts import Asset
from corral.model.networks import Network

_FEE_ROOM = 100_000  # for the treasury's own few transactions
_OWNED = 8  # the Hook, its configuration, two meters, two record parts, a device, and one spare
_NO_RIPPLE = 0x20000
_TRUST = "1000000000000000"


async def _installation(client: Client) -> tuple[Json, int]:
    return await installing.installation(client, "treasury", hook.NAMESPACE, ids.hook_on("Invoke"))


async def cost(client: Client, ledger: Ledger) -> int:
    """About what a treasury takes in fees and reserves, beyond the account's own."""
    reserves = ledger.entry_reserve * (_OWNED + 2 * len(client.network.assets))
    return (await _installation(client))[1] + _FEE_ROOM + reserves


async def install(main: Account, treasury: Account, config: Config) -> None:
    """After a failure at any step, calling it again goes on from there."""
    ledger = await Ledger.latest(main.client)
    setting, code_fee = await _installation(main.client)
    needed = await cost(main.client, ledger) - await ledger.coin(treasury.address)
    if needed > 0:
        await main.give(treasury.address, needed)
    if not await ledger.entry(ids.hooks_id(treasury.address)):
        await treasury.do(setting, fee_cap=main.network.fee_cap + code_fee)
    await treasury.do(hook.invoke(None, "M", {b"config": config.pack()}))


async def make_room(main: Account, ledger: Ledger, treasury: str, entries: int) -> None:
    """See to it that a treasury has the reserves for this many more things."""
    needed = (entries + 1) * ledger.entry_reserve  # a node counts a Hook's first read as one too
    if entries and (short := needed - await ledger.spare(treasury)) > 0:
        await main.give(treasury, short + _FEE_ROOM)


def trusting(asset: Asset) -> Json:
    currency, _, issuer = asset.id.rpartition(".")
    limit = {"currency": currency, "issuer": issuer, "value": _TRUST}
    return {"TransactionType": "TrustSet", "LimitAmount": limit, "Flags": _NO_RIPPLE}


async def trust(main: Account, treasury: Account, network: Network) -> None:
    """Let both accounts hold each of the network's currencies whose issuer exists."""
    for asset in network.assets[1:]:
        ledger = await Ledger.latest(main.client)
        issuer = asset.id.rpartition(".")[2]
        exists, *lines = await asyncio.gather(
            ledger.account(issuer),
            ledger.line(main.address, asset.id),
            ledger.line(treasury.address, asset.id),
        )
        for account, line in zip((main, treasury), lines, strict=True):
            if exists and not line and account.address != issuer:
                if account is treasury:
                    await make_room(main, ledger, treasury.address, 1)
                await account.do(trusting(asset))
