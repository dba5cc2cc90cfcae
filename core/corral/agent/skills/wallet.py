"""Money: what there is, paying with it, and what became of a payment."""

import re
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from corral.agent.journal import Record
from corral.agent.skills.registry import Arguments, Skill
from corral.ledgers.xahau import payees
from corral.model.addresses import parse_lez_address
from corral.model.errors import CorralError
from corral.model.limits import DAY
from corral.model.networks import LEZ, XAHAU, network_with, other_than
from corral.model.reports import spend_json
from corral.model.spends import IN_FLIGHT, Payment, State, spend_id
from corral.model.text import parse_duration, parse_reason, quoted

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

MAX_KEY = 256
MAX_LIFETIME = 30 * DAY
Wait = Annotated[float, Meta(ge=0, le=MAX_LIFETIME)]
NetworkName = Annotated[str | None, Meta(description="Leave it out for the first wallet's.")]


class Send(Arguments, frozen=True):
    amount: Annotated[str, Meta(description='In whole units, as text, such as "12.50".')]
    asset: Annotated[str, Meta(description="Its symbol, such as USDC, ETH or XAH.")]
    to: Annotated[str, Meta(description="The payee's address.")]
    key: Annotated[
        str,
        Meta(
            description="Names this payment, such as invoice-1042. Use the same key when you "
            "retry: it never pays twice. A new key is a new payment."
        ),
    ]
    reason: Annotated[str, Meta(description="What it is for. The owner sees this.")] = ""
    network: Annotated[
        str | None, Meta(description="Leave it out for the first wallet that has the asset.")
    ] = None
    tag: Annotated[int | None, Meta(description="A destination tag, if the ledger has them.")] = (
        None
    )
    expires_in: Annotated[str, Meta(description="How long it may wait for the owner.")] = "1 day"
    wait: Annotated[Wait, Meta(description="Seconds to wait for the ledger to confirm it.")] = 120


class Lookup(Arguments, frozen=True):
    id: Annotated[str, Meta(description="The spend's key or id.")]
    wait: Annotated[Wait, Meta(description="Seconds to wait for it to end.")] = 0


class History(Arguments, frozen=True):
    limit: Annotated[int, Meta(ge=1, le=10_000, description="How many to give.")] = 50


class Balance(Arguments, frozen=True):
    network: NetworkName = None


def check_key(key: str) -> None:
    if not 0 < len(key) <= MAX_KEY:
        raise CorralError("bad_key", f"A key has 1 to {MAX_KEY} characters. Nothing was paid.")


def parse_lifetime(text: str) -> int:
    if (seconds := parse_duration(text)) > MAX_LIFETIME:
        raise CorralError("bad_duration", "A request waits 30 days at most. Shorten it.")
    return seconds


def shown(daemon: "Daemon", record: Record) -> dict[str, object]:
    amount = record.asset.plain(record.spend.payment.amount)
    return spend_json(daemon.name, record.spend, amount, record.asset.symbol)


async def send(daemon: "Daemon", asked: Send) -> object:
    """Pay someone. Within the limits it is paid now, and the state is "settled". Over them the
    state is "pending" at once, and the owner decides. The same key never pays twice.
    """
    networks = (each.network for each in daemon.spending.wallets.values())
    wallet = daemon.spending.wallet(asked.network or network_with(asked.asset, networks))
    network = wallet.network
    await daemon.spending.payer(network.name)  # checking an address needs the ledger's imports
    check_key(key := asked.key.strip())
    if asked.tag is not None and network.ledger != XAHAU:
        raise CorralError(
            "bad_tag", f"{network.label} has no destination tags. Nothing was paid; leave it out."
        )
    lifetime = parse_lifetime(asked.expires_in)
    asset = network.asset(asked.asset)
    amount = asset.parse(asked.amount)
    if network.ledger == XAHAU:
        to, tag = payees.payee(network, asked.to, asked.tag, wallet.address)
        amount = payees.carried(asset, amount)
    elif network.ledger == LEZ:
        to, tag = other_than(wallet.address, parse_lez_address(asked.to)), None
    else:
        to, tag = network.payee(asked.to, wallet.address), None
    payment = Payment(
        id=spend_id(network.chain_id, wallet.address, key),
        network=network.name,
        asset=asset.id,
        amount=amount,
        to=to,
        tag=tag,
    )
    await daemon.spending.ask(payment, asset, key, parse_reason(asked.reason), lifetime)
    record = await daemon.spending.wait(payment.id, lambda now: now not in IN_FLIGHT, asked.wait)
    return shown(daemon, record)


async def request(daemon: "Daemon", asked: Lookup) -> object:
    """A spend by its key or id, after waiting up to `wait` seconds for it to end."""
    daemon.spending.expire()
    prefix = asked.id.strip().lower().removeprefix("0x")
    found = daemon.journal.starting(prefix) if re.fullmatch("[0-9a-f]{6,64}", prefix) else []
    keyed = daemon.journal.by_key(asked.id) or daemon.journal.by_key(asked.id.strip())
    record = keyed or (found[0] if len(found) == 1 else None)
    if not record:
        raise CorralError(
            "unknown_request",
            f"No one spend has the key or id {quoted(asked.id)}. See the history.",
        )
    open_states = {State.PENDING, *IN_FLIGHT}
    record = await daemon.spending.wait(record.id, lambda now: now not in open_states, asked.wait)
    return shown(daemon, record)


async def history(daemon: "Daemon", asked: History) -> object:
    """The latest spends, newest first."""
    daemon.spending.expire()
    return [shown(daemon, record) for record in daemon.journal.latest(asked.limit)]


async def balance(daemon: "Daemon", asked: Balance) -> object:
    """Each asset's balance, its limits, and what is left of them."""
    network = daemon.spending.wallet(asked.network).network
    view = await (await daemon.spending.payer(network.name)).treasury.view()
    return [
        {"network": network.name, "frozen": view.frozen or daemon.spending.frozen}
        | view.holdings[asset.id].to_json(asset)
        for asset in network.assets
    ]


SKILLS = [
    Skill("wallet.send", Send, send),
    Skill("wallet.request", Lookup, request, read_only=True),
    Skill("wallet.history", History, history, read_only=True),
    Skill("wallet.balance", Balance, balance, read_only=True),
]
