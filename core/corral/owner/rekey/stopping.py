"""Freezing on a network where some wallets obey the old words and some the new."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from corral.keys.owner import OwnerKeys
from corral.ledgers.interface import Custody
from corral.model.errors import CorralError
from corral.owner.context import Owner

_PAGE = 128


async def freeze(owner: Owner, custody: Custody, factory: str, wallets: Sequence[str]) -> None:
    """By each key in turn, until the ledger shows them all frozen."""
    ways: list[Callable[[str, Sequence[str]], Awaitable[None]]]
    ways = [partial(custody.freeze, owner.keys.need_device())]
    if (keys := owner.keys.owner) and keys.former:
        ways += [partial(custody.freeze, keys), partial(_as_old, owner, custody, keys)]
    failure = CorralError(
        "locked", "The ledger does not know this device. Unlock Corral to freeze."
    )
    for way in ways:
        try:
            await way(factory, wallets)
        except CorralError as error:
            failure = error
        views = zip(wallets, await custody.views(factory, wallets), strict=True)
        if not (wallets := [wallet for wallet, view in views if not (view and view.frozen)]):
            return
    raise failure


async def _as_old(
    owner: Owner, custody: Custody, keys: OwnerKeys, factory: str, wallets: Sequence[str]
) -> None:
    if custody.network.ledger != "evm":
        return await custody.freeze(keys.former[-1], factory, wallets)
    from corral.ledgers.evm.deployment import FACTORY
    from corral.ledgers.evm.moving import Mover
    from corral.ledgers.evm.queries import connected

    async with connected(custody.network) as rpc:  # the old address may have been swept
        for start in range(0, len(wallets), _PAGE):
            freezing = FACTORY.freeze(factory, wallets[start : start + _PAGE])
            await Mover(rpc, keys, owner.home).send_as_old(freezing)
    return None
