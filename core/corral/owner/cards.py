"""What the owner is shown before deciding. Built from the store alone, so it is instant."""

import time

from msgspec import Struct

from corral.ledgers.xahau.addresses import ONE_ACCOUNT, ZERO_ACCOUNT
from corral.model.addresses import ZERO_ADDRESS
from corral.model.amounts import Asset
from corral.model.draws import claimed_payee, is_draw
from corral.model.errors import CorralError
from corral.model.limits import Cause, Holding
from corral.model.networks import LEZ, LEZ_CAVEAT, XAHAU, Network
from corral.model.simulations import Simulation
from corral.model.spends import IN_FLIGHT, Payment, State
from corral.model.text import format_duration, visible
from corral.owner import calls
from corral.owner.card_alerts import Alert, Severity, foreseen, look_alikes, unfamiliar
from corral.owner.context import Owner
from corral.owner.payees.book import Book
from corral.owner.records import Agent, Request, Wallet

APPROVAL_LIFETIME = 1800  # the longest that a signature stays usable
_LIKE_WITHIN = 7 * 86400


class Action(Struct, frozen=True):
    """What a request does, where that is more than to pay its payee."""

    headline: str = ""
    to_label: str = "To"
    rows: tuple[tuple[str, str], ...] = ()
    alerts: tuple[Alert, ...] = ()


class Card(Struct, frozen=True, kw_only=True):
    request: Request
    agent: Agent
    wallet: Wallet | None
    network: Network | None
    asset: Asset
    holding: Holding | None  # None: not checked
    reserved: int  # what the agent has on its way within its limits
    headline: str  # empty for a plain payment
    to_label: str  # what `payment.to` is; empty if it is not to be shown
    payee_name: str  # from the address book
    simulation: Simulation | None  # None: not tried yet
    rows: tuple[tuple[str, str], ...]  # labels and values, to be shown whole
    loading: bool  # a call that is not read yet: await `calls.load()` and ask again
    why: str
    alerts: list[Alert]  # worst first
    obstacle: CorralError | None  # why it cannot be approved now; a locked vault is not one

    @property
    def payment(self) -> Payment:
        return self.request.reported.payment

    @property
    def amount(self) -> str:
        return self.asset.show(self.payment.amount)

    @property
    def fee_cap(self) -> str | None:
        return self.network.coin.show(self.network.fee_cap) if self.network else None

    @property
    def balance_after(self) -> str | None:
        balance = self.holding.balance if self.holding else None
        if balance is None or balance < self.payment.amount:
            return None
        return self.asset.show(balance - self.payment.amount)

    @property
    def foresight(self) -> str:
        simulation = self.simulation
        if not simulation or simulation.passes is None:
            return f"Not checked. {simulation.why}" if simulation else "Not checked"
        if not simulation.passes:
            return "It would fail."
        changes = [
            f"{each.party} {'+' if each.units > 0 else '-'}{asset.show(abs(each.units))}"
            for each in simulation.movements
            if self.network and (asset := self.network.asset_by_id(each.asset))
        ]
        return f"It would go through: {', '.join(changes) or 'no listed asset moves'}."

    @property
    def savable(self) -> bool:
        """Whether `payment.to` is a payee that the address book could take, and lacks."""
        payment, network = self.payment, self.network
        if self.payee_name or not network or network.ledger == LEZ or is_draw(payment):
            return False
        return _fits(network, payment) and payment.to != ZERO_ADDRESS

    @property
    def severe(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.severity is Severity.SEVERE]

    @property
    def signed_fields(self) -> list[tuple[str, str]]:
        payment, approval = self.payment, self.request.approval
        lifetime = f"at most {format_duration(APPROVAL_LIFETIME)} after signing"
        return [
            ("chain", str(self.network.chain_id) if self.network else "unknown"),
            ("wallet", self.wallet.address if self.wallet else "unknown"),
            ("id", "0x" + payment.id),
            ("asset", payment.asset),
            ("amount", str(payment.amount)),
            ("payee" if payment.call is None else "target", payment.to),
            *([] if payment.tag is None else [("tag", str(payment.tag))]),
            *([] if payment.lease is None else [("lease", payment.lease)]),
            *([] if payment.call is None else [("data", payment.call)]),
            ("deadline", str(approval.deadline) if approval else lifetime),
            *([("era", str(approval.era)), ("digest", approval.digest)] if approval else []),
        ]


def card(
    owner: Owner, request: Request, *, instant: bool = False, simulation: Simulation | None = None
) -> Card:
    """Reading a call takes a slow import. With `instant`, the card says `loading` instead."""
    payment, agent = request.reported.payment, owner.agent(request.agent_id)
    wallet = agent.wallet(payment.network)
    network = owner.store.networks().get(payment.network)
    asset = request.asset(network)
    holding = wallet.view.holdings.get(payment.asset) if wallet and wallet.view else None
    reserved = sum(
        other.amount
        for each in owner.store.watched(agent.id)
        if not each.approval
        and each.state in IN_FLIGHT
        and (other := each.reported.payment).id != payment.id
        and (other.network, other.asset) == (payment.network, payment.asset)
    )
    loading = instant and payment.call is not None and not calls.loaded()
    action = _action(owner, request, None if loading else network, wallet)
    alerts = []
    if request.state is State.PENDING:
        alerts = [*action.alerts, *_alerts(owner, request, asset, holding)]
        alerts += foreseen(simulation, payment, asset)
        if network and network.ledger == LEZ:
            alerts.append(Alert(Severity.NOTE, "daemon_enforced", LEZ_CAVEAT))
    obstacle = undecidable(request) or _obstacle(request, agent, network, holding)
    if loading and not obstacle:
        obstacle = CorralError("loading", "The call is being decoded.")
    return Card(
        request=request,
        agent=agent,
        wallet=wallet,
        network=network,
        asset=asset,
        holding=holding,
        reserved=reserved,
        headline=action.headline,
        to_label=action.to_label,
        payee_name=Book(owner).name_at(payment.to, payment.tag),
        simulation=simulation,
        rows=action.rows,
        loading=loading,
        why=_why(request, asset, holding),
        alerts=sorted(alerts, key=lambda alert: -alert.severity),
        obstacle=obstacle,
    )


def _action(
    owner: Owner, request: Request, network: Network | None, wallet: Wallet | None
) -> Action:
    payment = request.reported.payment
    if payment.call is None:
        return _draw(owner, request) if is_draw(payment) else Action()
    if network and wallet and _fits(network, payment):
        return call_action(owner, payment, network, wallet)
    if payment.to == ZERO_ADDRESS:
        return Action("Deploy a contract", "")
    return Action("Call a contract", "Contract")


def _fits(network: Network, payment: Payment) -> bool:
    """Whether this ledger has such payments at all. A daemon can report anything."""
    if network.ledger == LEZ:
        return network.has_form(payment.to) and payment.call is None and payment.tag is None
    if network.ledger == XAHAU:
        return network.has_form(payment.to) and payment.call is None and not is_draw(payment)
    return network.has_form(payment.to) and payment.tag is None


def _draw(owner: Owner, request: Request) -> Action:
    text = (
        "The money goes to an account that the agent's daemon says is its own, and on from there. "
        "The ledger cannot check who is paid in the end."
    )
    alerts, rows = [Alert(Severity.CAUTION, "x402", text)], []
    if claim := claimed_payee(request.reported):
        rows = [("Payee (unverified)", claim[0]), ("Site (unverified)", visible(claim[1]))]
        alerts += look_alikes(owner, claim[0], f"The payee {claim[0]}")
    return Action("Pay a web charge (x402)", "Through", tuple(rows), tuple(alerts))


def call_action(owner: Owner, payment: Payment, network: Network, wallet: Wallet) -> Action:
    from corral.ledgers.evm.calls_reading import read_call

    abis = {abi.address: abi for abi in calls.abis(owner) if abi.network == network.name}
    names = {address: abi.name for address, abi in abis.items()}
    names |= {asset.id: asset.symbol for asset in network.assets[1:]}
    functions = abis[payment.to].functions if payment.to in abis else {}
    reading = read_call(payment, network, wallet.address, functions, names)
    rows = tuple(reading.rows)
    if payment.to == ZERO_ADDRESS:
        text = "Corral cannot tell what this code does. It can keep what is handed over."
        return Action("Deploy a contract", "", rows, (Alert(Severity.CAUTION, "deploy", text),))
    alerts = [
        alert
        for each in dict.fromkeys(reading.addresses)
        for alert in look_alikes(owner, each, f"The argument {each}")
    ]
    if reading.grants:
        text = (
            "This lets another address take from the agent's side account, now and after later "
            "calls. It cannot reach the wallet."
        )
        alerts.append(Alert(Severity.SEVERE, "allowance", text))
    if not reading.function:
        text = (
            "This call is not decoded: no ABI that you know fits its data. It can take what is "
            "handed over and what the side account holds. `corral abi add` adds an ABI."
        )
        alerts.append(Alert(Severity.SEVERE, "not_decoded", text))
    elif payment.to not in names:
        text = "You have not listed this contract. It can do other than its function's name says."
        alerts.append(Alert(Severity.CAUTION, "unknown_contract", text))
    target = names.get(payment.to, "an unlisted contract")
    headline = f"Call {reading.function} on {target}" if reading.function else f"Call {target}"
    return Action(headline, "Contract", rows, tuple(alerts))


def _why(request: Request, asset: Asset, holding: Holding | None) -> str:
    payment = request.reported.payment
    if payment.call is not None:
        return "A contract call always needs you."
    if not holding:
        return "The agent says that this is over its limits. They have not been checked yet."
    limit = holding.limit
    match holding.cause(payment.amount) or request.reported.cause:
        case Cause.NO_LIMIT if not limit.per_payment:
            return f"It has no allowance of {asset.symbol}, so every payment needs you."
        case Cause.PER_PAYMENT if payment.amount > limit.per_payment:
            return f"Over its limit of {asset.show(limit.per_payment)} a payment."
        case Cause.PER_PERIOD:
            return f"Over what is left of its {asset.show(limit.per_period)} {limit.span}."
        case Cause.COUNT:
            return "It has made as many payments as it may in a day without asking."
        case Cause.PAYEE:
            return "It is within its limits, but this payee is not on its allow-list."
    return "It was over its limits when it was asked."


def like_payments(owner: Owner, request: Request) -> list[Request]:
    """Recent approvals of the same amount to the same payee."""
    return owner.store.like(request.reported.payment, time.time() - _LIKE_WITHIN)


def _alerts(owner: Owner, request: Request, asset: Asset, holding: Holding | None) -> list[Alert]:
    payment = request.reported.payment
    payee = payment.to.lower()
    alerts = look_alikes(owner, payment.to, "This payee")
    plain = payment.call is None and not is_draw(payment) and payee != ZERO_ADDRESS
    if plain and not alerts:
        alerts += unfamiliar(owner, payment)
    like = like_payments(owner, request)
    if any(each.live for each in like):
        text = "Your approval of the same amount to this payee is still live. Both could be paid."
        alerts.append(Alert(Severity.SEVERE, "like_live", text))
    elif any(each.entry and each.state is State.UNKNOWN for each in like):
        text = "A payment of the same amount to this payee may have been made. Ask the payee first."
        alerts.append(Alert(Severity.SEVERE, "like_untraceable", text))
    elif any(each.state is State.SETTLED for each in like):
        text = "You paid the same amount to this payee in the last week."
        alerts.append(Alert(Severity.CAUTION, "like_paid", text))
    if holding and holding.balance and holding.balance >= payment.amount > holding.balance // 2:
        text = f"This is more than half of the wallet's {asset.symbol}."
        alerts.append(Alert(Severity.CAUTION, "large", text))
    return alerts


def undecidable(request: Request) -> CorralError | None:
    if request.state is State.PENDING:
        return None
    if request.state is State.EXPIRED:
        return CorralError(
            "request_expired",
            "This request has expired. Nothing was paid; the agent can ask again.",
        )
    if request.live:
        return CorralError(
            "already_decided", "You have approved this request. To take that back, cancel it."
        )
    return CorralError("already_decided", f"This request is already {request.state}.")


def bad_payee() -> CorralError:
    return CorralError("bad_payee", "Money sent this way would be lost. Deny this.")


def _obstacle(
    request: Request, agent: Agent, network: Network | None, holding: Holding | None
) -> CorralError | None:
    payment = request.reported.payment
    wallet = agent.wallet(payment.network)
    asset = network.asset_by_id(payment.asset) if network else None
    if not network or not wallet:
        return CorralError("no_wallet", f"{agent.name} has no wallet on that network. Deny this.")
    if not asset:
        return CorralError(
            "unknown_asset",
            f"The token {payment.asset} is not on your list, so its amount cannot be shown. "
            "Add the token, or deny this.",
        )
    lost = {ZERO_ADDRESS, wallet.address.lower(), *(each.id.lower() for each in network.assets)}
    lost |= {ZERO_ACCOUNT.lower(), ONE_ACCOUNT.lower()}
    if not _fits(network, payment) or (payment.call is None and payment.to.lower() in lost):
        return bad_payee()
    if agent.freeze_queued or (wallet.view and wallet.view.frozen):
        return CorralError("frozen", f"{agent.name} is frozen. Unfreeze it to approve.")
    if not agent.link.up:
        return CorralError(
            "unreachable",
            f"{agent.name} is {agent.life}, and its daemon is what sends the payment. "
            "Approve once it is back.",
        )
    if wallet.trouble:
        return CorralError("node_unreachable", wallet.trouble)
    if holding and holding.available is not None and holding.available < payment.amount:
        return CorralError(
            "insufficient_funds",
            f"The wallet has only {asset.show(holding.available)} to pay with. "
            "Fund it, or deny this.",
        )
    return None
