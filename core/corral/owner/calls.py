"""The owner's part in contract calls: the ABIs that cards decode by, and the side account."""

from typing import TYPE_CHECKING

from msgspec import Struct

from corral.model.addresses import parse_address
from corral.model.amounts import Asset
from corral.model.changes import Collect
from corral.model.errors import CorralError
from corral.model.text import parse_name, quoted
from corral.owner.context import Owner, finishing

if TYPE_CHECKING:
    from corral.ledgers.interface import Progress

MAX_ABI = 8 * 2**20  # a compiler's artifact holds much besides
_loaded = False


class Abi(Struct, frozen=True):
    """What the owner has said about one contract."""

    network: str
    address: str
    name: str
    functions: dict[str, str]  # signatures, by selector in hex


class SideAccount(Struct, frozen=True):
    agent_id: str
    network: str
    address: str
    holdings: list[tuple[Asset, int | None]]  # None: the token did not answer


async def load() -> None:
    """Import what reads a call, on a thread."""
    global _loaded
    from corral.tasks import imported  # the window paints its first frame without asyncio

    await imported("corral.ledgers.evm.calls_reading")
    _loaded = True


def loaded() -> bool:
    return _loaded


def abis(owner: Owner) -> list[Abi]:
    return owner.store.fact("abis", list[Abi], [])


async def plan_abi(owner: Owner, network: str, address: str, name: str, data: bytes) -> Abi:
    """Read an ABI file, for `add_abi`."""
    await load()
    from corral.ledgers.evm.abi import parse_abi

    if len(data) > MAX_ABI:
        raise CorralError("too_long", "That file is over 8 MiB. Give only the contract's ABI.")
    functions = {each.selector.hex(): each.written(named=True) for each in parse_abi(data)}
    return Abi(owner.network(network).name, parse_address(address), parse_name(name), functions)


def add_abi(owner: Owner, abi: Abi) -> None:
    """It replaces any earlier one for that contract. Cards trust it, so it takes the owner."""
    owner.keys.need_owner()
    with owner.store.writing():
        place = abi.network, abi.address
        others = [each for each in abis(owner) if (each.network, each.address) != place]
        if any(
            (each.network, each.name.casefold()) == (abi.network, abi.name.casefold())
            for each in others
        ):
            raise CorralError(
                "name_taken", f"Another contract is called {quoted(abi.name)}. Choose another name."
            )
        owner.store.save_fact("abis", [*others, abi])


def remove_abi(owner: Owner, network: str, name_or_address: str) -> Abi:
    owner.keys.need_owner()
    chain, wanted = owner.network(network), " ".join(name_or_address.split()).casefold()
    with owner.store.writing():
        known = abis(owner)
        for abi in known:
            if abi.network == chain.name and wanted in (abi.name.casefold(), abi.address.lower()):
                owner.store.save_fact("abis", [each for each in known if each is not abi])
                return abi
    raise CorralError(
        "unknown_abi",
        f"You have no ABI for {quoted(name_or_address)} on {chain.label}. `corral abi list` "
        "lists them.",
    )


async def side_account(
    owner: Owner, agent_id: str, network: str | None = None, asset: str = ""
) -> SideAccount:
    """What it holds of the listed assets, or of `asset`: a symbol, or any token's address."""
    wallet = owner.wallet(agent_id, network)
    chain = owner.network(wallet.network)
    await load()
    from corral.ledgers.evm import queries

    assets = chain.assets
    if asset.strip().lower().startswith("0x"):
        token = parse_address(asset)
        assets = (chain.asset_by_id(token) or Asset(token, f"units of {token}", 0),)
    elif asset:
        assets = (chain.asset(asset),)
    address = queries.side_account(wallet.address)
    async with queries.connected(chain) as rpc:
        held = await queries.balances(rpc, address, [each.id for each in assets])
    return SideAccount(agent_id, chain.name, address, list(zip(assets, held, strict=True)))


@finishing
async def collect(owner: Owner, side: SideAccount, progress: "Progress") -> str:
    """Move all of these holdings to the agent's wallet. Needs no daemon. Gives the transaction."""
    from corral.ledgers.evm import queries
    from corral.owner import wallets

    changes = [Collect(asset.id) for asset, units in side.holdings if units]
    if not changes:
        raise CorralError(
            "nothing_to_collect",
            "The side account holds none of that. For a token that is not on your list, give its "
            "address.",
        )
    async with queries.connected(owner.network(side.network)) as rpc:
        if not await queries.has_code(rpc, side.address):
            raise CorralError(
                "no_side_account",
                "The side account comes to be with the agent's first approved call. What it holds "
                "is safe, and can be collected after that.",
            )
    return await wallets.change(owner, side.agent_id, side.network, changes, progress)
