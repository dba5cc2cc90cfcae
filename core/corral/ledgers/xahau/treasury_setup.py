"""Putting the Hook on a treasury, and paying for the reserves that it needs."""

import asyncio

from corral.ledgers.xahau import ids
from corral.ledgers.xahau import treasury_codec as hook
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.hooks import compiled_hook
from corral.ledgers.xahau.reading import Ledger
from corral.ledgers.xahau.treasury_codec import Config
from corral.model.networks import Network

_DROPS_A_BYTE = 500  # of code, for whoever first installs it on a network
_FEE_ROOM = 100_000  # for the treasury's own few transactions
_OWNED = 8  # the Hook, its configuration, two meters, two record parts, a device, and one spare
_NO_RIPPLE = 0x20000
_CODE = compiled_hook("treasury")
_TRUST = "1000000000000000"


async def _code_fee(ledger: Ledger) -> int:
    defined = await ledger.entry(ids.hook_definition_id(ids.hook_hash(_CODE)))
    return 0 if defined else _DROPS_A_BYTE * len(_CODE)


async def cost(ledger: Ledger, network: Network) -> int:
    """About what a treasury takes in fees and reserves, beyond the account's own."""
    reserves = ledger.entry_reserve * (_OWNED + 2 * len(network.assets))
    return await _code_fee(ledger) + _FEE_ROOM + reserves


async def install(main: Account, treasury: Account, config: Config) -> None:
    """After a failure at any step, calling it again goes on from there."""
    ledger = await Ledger.latest(main.client)
    code_fee = await _code_fee(ledger)
    needed = await cost(ledger, main.network) - await ledger.coin(treasury.address)
    if needed > 0:
        await main.give(treasury.address, needed)
    if not await ledger.entry(ids.hooks_id(treasury.address)):
        source: dict[str, object] = {"HookHash": ids.hook_hash(_CODE)}
        if code_fee:
            source = {"CreateCode": ids.to_hex(_CODE), "HookApiVersion": 0}
        place = {"HookOn": ids.hook_on("Invoke"), "HookNamespace": ids.to_hex(hook.NAMESPACE)}
        setting = {"TransactionType": "SetHook", "Hooks": [{"Hook": source | place}]}
        await treasury.do(setting, fee_cap=main.network.fee_cap + code_fee)
    await treasury.do(hook.invoke(None, "M", {b"config": config.pack()}))


async def make_room(main: Account, ledger: Ledger, treasury: str, entries: int) -> None:
    """See to it that a treasury has the reserves for this many more things."""
    needed = (entries + 1) * ledger.entry_reserve  # a node counts a Hook's first read as one too
    if entries and (short := needed - await ledger.spare(treasury)) > 0:
        await main.give(treasury, short + _FEE_ROOM)


async def trust(main: Account, treasury: Account, network: Network) -> None:
    """Let both accounts hold each of the network's currencies whose issuer exists."""
    for asset in network.assets[1:]:
        ledger = await Ledger.latest(main.client)
        currency, _, issuer = asset.id.rpartition(".")
        exists, *lines = await asyncio.gather(
            ledger.account(issuer),
            ledger.line(main.address, asset.id),
            ledger.line(treasury.address, asset.id),
        )
        for account, line in zip((main, treasury), lines, strict=True):
            if exists and not line and account.address != issuer:
                if account is treasury:
                    await make_room(main, ledger, treasury.address, 1)
                limit = {"currency": currency, "issuer": issuer, "value": _TRUST}
                await account.do(
                    {"TransactionType": "TrustSet", "LimitAmount": limit, "Flags": _NO_RIPPLE}
                )
