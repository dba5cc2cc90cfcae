"""Other contracts: reading them freely, and calling or deploying one if the owner says yes."""

from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, field

from corral.agent.journal import Record
from corral.agent.skills.registry import Arguments, Skill
from corral.agent.skills.wallet import (
    MAX_LIFETIME,
    NetworkName,
    check_key,
    parse_lifetime,
    shown,
)
from corral.model.addresses import ZERO_ADDRESS, parse_address
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.model.spends import IN_FLIGHT, MAX_CALL_BYTES, Payment, State, spend_id
from corral.model.text import parse_reason
from corral.protocol.messages import WalletSetup
from corral.tasks import imported

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

Address = Annotated[str, Meta(description="The contract's address.")]
Values = Annotated[
    list[Any] | dict[str, Any] | str,
    Meta(
        description='In order, or by name. Put large numbers in quotes: "2500000", "2.5e6" or '
        '"2.5 USDC". Bytes are hex.'
    ),
]


class OnNetwork(Arguments, frozen=True, kw_only=True):
    network: NetworkName = None


class Keyed(OnNetwork, frozen=True, kw_only=True):
    key: Annotated[
        str, Meta(description="Your own name for this. The same key never pays or acts twice.")
    ]
    reason: Annotated[str, Meta(description="Why, for the owner to read.")] = ""
    expires_in: Annotated[str, Meta(description="How long it may wait for the owner.")] = "1 day"

    @property
    def name(self) -> str:
        return self.key.strip()

    def lifetime(self) -> int:
        """Seconds that it may wait. Refuses terms that cannot be journalled."""
        check_key(self.name)
        return parse_lifetime(self.expires_in)


class Query(OnNetwork, frozen=True, kw_only=True):
    address: Address
    function: Annotated[
        str, Meta(description='With what it returns: "balanceOf(address) returns (uint256)".')
    ]
    arguments: Values = field(default_factory=list)


class _Approved(Keyed, frozen=True, kw_only=True):
    arguments: Values = field(default_factory=list)
    amount: Annotated[str, Meta(description="What goes with it, in whole units.")] = "0"
    wait: Annotated[
        float, Meta(ge=0, le=MAX_LIFETIME, description="Seconds to wait for it to end.")
    ] = 0


class Call(_Approved, frozen=True, kw_only=True):
    address: Address
    function: Annotated[str, Meta(description='Such as "deposit(uint256,address)".')] = ""
    data: Annotated[str, Meta(description="Call data in hex, in place of a function.")] = ""
    asset: Annotated[
        str | None,
        Meta(description="Of the amount. Coin is sent along; a token is offered as an allowance."),
    ] = None


class Deploy(_Approved, frozen=True, kw_only=True):
    code: Annotated[str, Meta(description="The creation bytecode, in hex.")]
    constructor: Annotated[str, Meta(description='Its types, such as "(address,uint256)".')] = "()"


async def loaded_wallet(daemon: "Daemon", network: str | None) -> WalletSetup:
    """The wallet, once what it takes to talk to contracts is imported."""
    wallet = daemon.spending.wallet(network)
    await daemon.spending.payer(wallet.network.name)
    await imported("corral.ledgers.evm.queries")
    return wallet


async def query(daemon: "Daemon", asked: Query) -> object:
    """Read from a contract, free of charge. Integers come back as strings, in base units."""
    wallet = await loaded_wallet(daemon, asked.network)
    from corral.ledgers.evm import abi, abi_arguments, queries

    function, address = abi.parse_signature(asked.function), parse_address(asked.address)
    data = abi_arguments.encoded(function.inputs, asked.arguments, wallet.network.assets)
    side = queries.side_account(wallet.address)
    async with queries.connected(wallet.network) as rpc:
        result = await queries.query(rpc, side, address, function.selector + data)
    if (outputs := function.outputs) is None:
        return {"data": "0x" + result.hex()}
    if (values := abi.unpack(outputs, result)) is None:
        raise CorralError(
            "bad_result",
            "The contract's answer is not of the types that the signature says it returns. "
            "Correct them, or leave them out to get the bytes.",
        )
    one = len(outputs) == 1
    return {"result": abi.plain(outputs[0], values[0]) if one else abi.plain_list(outputs, values)}


async def account(daemon: "Daemon", asked: OnNetwork) -> object:
    """The side account, which contracts see as the caller, and what calls have left in it."""
    wallet = await loaded_wallet(daemon, asked.network)
    from corral.ledgers.evm import queries

    side, assets = queries.side_account(wallet.address), wallet.network.assets
    async with queries.connected(wallet.network) as rpc:
        held = await queries.balances(rpc, side, [asset.id for asset in assets])
    balances = {
        asset.symbol: None if units is None else asset.plain(units)
        for asset, units in zip(assets, held, strict=True)
    }
    return {"network": wallet.network.name, "address": side, "balances": balances}


async def call(daemon: "Daemon", asked: Call) -> object:
    """Ask the owner to approve a contract call. Repeat it with the same key to see how it went."""
    wallet = await loaded_wallet(daemon, asked.network)
    from corral.ledgers.evm import abi, abi_arguments, queries

    network, address = wallet.network, parse_address(asked.address)
    if bool(asked.function) == bool(asked.data) or (asked.data and asked.arguments):
        raise CorralError("bad_arguments", "Give either a function and its arguments, or data.")
    if asked.function:
        function = abi.parse_signature(asked.function)
        data = function.selector
        data += abi_arguments.encoded(function.inputs, asked.arguments, network.assets)
    else:
        data = _hex(asked.data, "data")
    asset = _offered(network, asked)
    if not daemon.journal.by_key(asked.name):
        async with queries.connected(network) as rpc:
            await queries.need_contract(rpc, address)
    return shown(daemon, await _ask(daemon, wallet, asked, asset, address, data))


async def deploy(daemon: "Daemon", asked: Deploy) -> object:
    """Ask the owner to approve a new contract. Repeat it with the same key to learn its address."""
    wallet = await loaded_wallet(daemon, asked.network)
    from corral.ledgers.evm import abi, abi_arguments, queries

    network, types = wallet.network, asked.constructor.strip()
    inputs = abi.parse_signature("constructor" * types.startswith("(") + types).inputs
    if not (data := _hex(asked.code, "code")):
        raise CorralError("bad_arguments", "The code is empty. Give the creation bytecode.")
    data += abi_arguments.encoded(inputs, asked.arguments, network.assets)
    record = await _ask(daemon, wallet, asked, network.coin, ZERO_ADDRESS, data)
    address = None
    if record.spend.state is State.SETTLED and record.spend.tx:
        async with queries.connected(network) as rpc:
            address = await queries.deployed(rpc, wallet.address, record.spend.tx)
    return shown(daemon, record) | {"deployed": address}


def _offered(network: Network, asked: Call) -> Asset:
    if asked.asset:
        return network.asset(asked.asset)
    if network.coin.parse(asked.amount, allow_zero=True):
        raise CorralError("bad_arguments", "Name the asset that the amount is in.")
    return network.coin


def _hex(text: str, what: str) -> bytes:
    from corral.ledgers.evm.abi_arguments import parse_hex

    if (data := parse_hex(text)) is None:
        raise CorralError("bad_arguments", f"The {what} has to be 0x and pairs of hex digits.")
    return data


async def _ask(
    daemon: "Daemon", wallet: WalletSetup, asked: _Approved, asset: Asset, to: str, data: bytes
) -> Record:
    if len(data) > MAX_CALL_BYTES:
        raise CorralError(
            "too_long", f"That is {len(data)} bytes, and the wallet takes {MAX_CALL_BYTES} at most."
        )
    lifetime = asked.lifetime()
    payment = Payment(
        id=spend_id(wallet.network.chain_id, wallet.address, asked.name),
        network=wallet.network.name,
        asset=asset.id,
        amount=asset.parse(asked.amount, allow_zero=True),
        to=to,
        call="0x" + data.hex(),
    )
    await daemon.spending.ask(payment, asset, asked.name, parse_reason(asked.reason), lifetime)
    still_open = {State.PENDING, *IN_FLIGHT}
    return await daemon.spending.wait(payment.id, lambda now: now not in still_open, asked.wait)


SKILLS = [
    Skill("contract.query", Query, query, read_only=True),
    Skill("contract.account", OnNetwork, account, read_only=True),
    Skill("contract.call", Call, call),
    Skill("contract.deploy", Deploy, deploy),
]
