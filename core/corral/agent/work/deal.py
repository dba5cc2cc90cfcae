"""What a buyer and a seller agree on, and the payments that follow from it."""

import asyncio
import hashlib
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct, json
from msgspec.structs import replace

from corral.ledgers import loader
from corral.ledgers.interface import Order as LedgerOrder
from corral.model.addresses import EVM_FORM
from corral.model.amounts import MAX_UNITS
from corral.model.errors import CorralError
from corral.model.limits import DAY
from corral.model.nesting import decode_shallow
from corral.model.spends import IN_FLIGHT, Outcome, Payment, State, Step, follow, spend_id
from corral.protocol.messages import WalletSetup
from corral.protocol.work import TaskState
from corral.tasks import imported

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.agent.journal import Record

PAY_WITHIN = DAY
REFUND_WITHIN = 30 * DAY
TASK_LIFE = 90 * DAY
Address = Annotated[str, Meta(pattern=rf"\A{EVM_FORM}\Z")]
# Text, because A2A's metadata holds numbers as doubles.
Number = Annotated[str, Meta(pattern=r"\A[1-9][0-9]{0,33}\Z")]


class Terms(Struct, frozen=True, rename="camel"):
    """From a buyer, its wallet and the most that it pays. From a seller, its own and the price."""

    chain_id: Number
    asset: Address
    amount: Number
    wallet: Address

    def __post_init__(self) -> None:
        if int(self.amount) > MAX_UNITS:
            raise ValueError("amount out of range")

    def within(self, bid: "Terms") -> bool:
        same = (self.chain_id, self.asset.lower()) == (bid.chain_id, bid.asset.lower())
        return same and int(self.amount) <= int(bid.amount)


class Order(Struct, frozen=True):
    message_id: Annotated[str, Meta(min_length=1, max_length=128)]
    skill: Annotated[str, Meta(max_length=64)]
    text: str
    bid: Terms


class Standing(Struct, frozen=True, kw_only=True):
    """A task as its seller has it. `revision` rises with each change."""

    state: TaskState = TaskState.SUBMITTED
    revision: int = 0
    price: Terms | None = None
    refund: State | None = None
    note: str = ""
    result: str = ""


class _Error(Struct, frozen=True):
    code: int
    message: str = ""


class Rpc(Struct, frozen=True):
    """A JSON-RPC request or response, which is how A2A travels by mail."""

    jsonrpc: Literal["2.0"]
    id: Annotated[str, Meta(max_length=128)] | int
    method: str = ""
    params: dict[str, Any] = {}
    result: dict[str, Any] | None = None
    error: _Error | None = None


def read_rpc(text: str) -> Rpc | None:
    try:
        rpc: Rpc = decode_shallow(text.encode(), Rpc)
    except ValueError:
        return None
    return rpc


def digest(*parts: str) -> str:
    return hashlib.sha256(json.encode(parts)).hexdigest()[:32]


def task_id(buyer: str, seller: str, message_id: str) -> str:
    """Both names are in it, so no other task can claim the payment that is named after it."""
    return stem(message_id) + digest("corral/task/1", buyer, seller, message_id)


def stem(message_id: str) -> str:
    """How a task's id starts, whoever the seller is."""
    return digest(message_id)[:16]


def payment_key(task: str) -> str:
    return f"a2a/pay/{task}"


def refund_key(task: str) -> str:
    return f"a2a/refund/{task}"


async def load_a2a() -> None:
    await imported("corral.agent.work.a2a_wire")


def wallet_on(daemon: "Daemon", chain_id: str) -> WalletSetup:
    for wallet in daemon.spending.wallets.values():
        if str(wallet.network.chain_id) == chain_id and wallet.network.ledger == "evm":
            return wallet
    raise CorralError("no_wallet", "Tasks are paid between wallets on one EVM network.")


def _payment(daemon: "Daemon", key: str, price: Terms, payer: str, payee: str) -> Payment:
    network = wallet_on(daemon, price.chain_id).network
    return Payment(
        id=spend_id(network.chain_id, payer, key),
        network=network.name,
        asset=network.asset(price.asset).id,
        amount=int(price.amount),
        to=network.payee(payee, payer),
    )


async def pay(
    daemon: "Daemon", key: str, price: Terms, to: str, reason: str, lifetime: float
) -> "Record":
    """An ordinary spend: the limits or the owner decide, and the key pays once."""
    wallet = wallet_on(daemon, price.chain_id)
    await daemon.spending.payer(wallet.network.name)  # checking an address needs its imports
    payment = _payment(daemon, key, price, wallet.address, to)
    asset = wallet.network.asset(price.asset)
    return await daemon.spending.ask(payment, asset, key, reason, lifetime)


async def pay_again(daemon: "Daemon", payment_id: str) -> bool:
    """Reopen a failed spend, if its wallet could pay it now.

    It keeps its id, which the ledger takes once. A new key would let a restored daemon pay both.
    """
    failed = daemon.journal.by_id(payment_id)
    assert failed
    payment = failed.spend.payment
    payer = await daemon.spending.payer(payment.network)
    async with payer.admitting:
        ahead = [each.order for each in payer.records() if each.spend.state in IN_FLIGHT]
        news = await payer.treasury.assess(LedgerOrder(payment), ahead)
        hopeless = daemon.spending.frozen or (news and news.step is Step.FAIL)
        if hopeless or failed.open or daemon.journal.by_id(payment_id) != failed:
            return False
        spend = replace(failed.spend, state=follow(State.FAILED, Step.LOSE), problem=None, tx=None)
        daemon.journal.save(replace(failed, spend=spend, approval=None, open=True))
    payer.wake()
    return True


async def received(daemon: "Daemon", key: str, price: Terms, payer: str) -> bool:
    """Whether our own node shows that `payer` paid us exactly this, under this key."""
    await loader.load()
    from corral.ledgers.evm import wallet_codec
    from corral.ledgers.evm.contracts import contract
    from corral.ledgers.evm.rpc import Rpc as Node

    wallet = wallet_on(daemon, price.chain_id)
    if payer.lower() == wallet.address.lower():
        return False
    payments = [_payment(daemon, key, price, payer, wallet.address)]
    node, is_wallet = Node(wallet.network), contract("factory").is_wallet
    try:
        # Any other contract could say that it had paid.
        if not is_wallet.result(await node.one(is_wallet(wallet.factory, payer).call()))[0]:
            return False
        answers = await node.batch(wallet_codec.ask_standing(payer, payments))
    finally:
        await node.close()
    standing = wallet_codec.read_standing(payments, answers)
    (entry,) = standing.entries
    return entry.outcome is Outcome.PAID and standing.confirms(entry.block, wallet.network)


async def await_receipt(daemon: "Daemon", key: str, price: Terms, payer: str) -> bool:
    """For a payment that its payer calls settled: our node may be some blocks behind theirs."""
    for attempt in range(10):
        await asyncio.sleep((2**attempt - 1) / 2)
        if await received(daemon, key, price, payer):
            return True
    return False
