"""A Xahau treasury, in the hands of the daemon that holds its identity's regular key."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from corral.keys.evm import EvmKey
from corral.keys.xahau import local_key
from corral.ledgers.interface import News, Order
from corral.ledgers.xahau import ids
from corral.ledgers.xahau import treasury_codec as hook
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.reading import EMISSION_FEE, Ledger, total, unknown_treasury
from corral.ledgers.xahau.sender import Sending, State
from corral.ledgers.xahau.treasury_codec import Refusal, Status, Use
from corral.model.errors import CorralError
from corral.model.limits import Cause, WalletView
from corral.model.networks import Network
from corral.model.spends import Outcome, Payment, Problem, Step

_CHORE = "treasury/chore"
_HOLD_UPS = {"unfunded_account": Problem.FEES, "fee_too_high": Problem.FEE_CAP}
_ASKS: dict[Refusal | None, Cause] = {
    Refusal.OVER_LIMIT: Cause.PER_PERIOD,
    Refusal.OVER_COUNT: Cause.COUNT,
    Refusal.NOT_LISTED: Cause.PAYEE,
}
_REFUSALS: dict[Refusal | None, Problem] = {
    Refusal.FROZEN: Problem.FROZEN,
    Refusal.OVER_FEES: Problem.FEES,
    Refusal.VOID: Problem.VOID,
    Refusal.UNFUNDED: Problem.FUNDS,
}


class XahauTreasury:
    def __init__(self, network: Network, address: str, signer: EvmKey, home: Path) -> None:
        self.network = network
        self.address = address
        self._client = Client(network)
        self._key = local_key(signer)
        self._public = bytes.fromhex(self._key.public)
        self._home = home
        self._account: Account | None = None  # once the treasury has said which it is
        self._refuelled = 0  # the ledger in which the last top-up lands

    async def identity(self) -> Account:
        if not self._account:
            config = await (await self._ledger()).known_config(self.address)
            self._account = self._account or Account(
                self._client, self._key, self._home, config.identity, self.address
            )
        return self._account

    async def _ledger(self) -> Ledger:
        return await Ledger.latest(self._client)

    async def view(self) -> WalletView:
        if view := await (await self._ledger()).view(self.address):
            return view
        raise unknown_treasury()

    async def assess(self, order: Order, in_flight: Sequence[Order]) -> News | None:
        payment, approval, at = order.payment, order.approval, self.address
        if payment.call is not None or not self.network.asset_by_id(payment.asset):
            return News(Step.FAIL, problem=Problem.REJECTED)
        ledger = await self._ledger()
        (config, (use, *others), objection), (holding, coin, count, fees) = await asyncio.gather(
            asyncio.gather(
                ledger.known_config(at),
                asyncio.gather(*(ledger.use(at, each.payment) for each in (order, *in_flight))),
                ledger.objection(payment.asset, payment.amount, payment.to, payment.tag),
            ),
            asyncio.gather(
                ledger.holding(at, payment.asset),
                ledger.coin(at),
                ledger.meter(at, hook.COUNT),
                ledger.meter(at, hook.FEES),
            ),
        )
        if use:
            return _decided(ledger, payment, use)
        if config.frozen:
            return News(Step.FAIL, problem=Problem.FROZEN)
        if config.key != self._public:
            return News(Step.FAIL, problem=Problem.REVOKED)
        if approval and (lapse := ledger.empty_standing(config).lapse(approval)):
            return News(lapse, problem=Problem.VOID)
        if objection:
            return News(Step.FAIL, problem=objection)
        # The Hook counts a payment when it emits it; the balance falls only once it lands.
        states = list(zip(in_flight, others, strict=True))
        unasked = [each.payment for each, used in states if not used and not each.approval]
        unpaid = [each.payment for each, used in states if not used or used.status == Status.SENT]
        if not approval:
            if config.listed_only and not await ledger.is_listed(at, payment):
                return News(Step.ASK, cause=Cause.PAYEE)
            cause = holding.cause(payment.amount, total(unasked, payment.asset))
            if cause or count.cause(1, len(unasked)):
                return News(Step.ASK, cause=cause or Cause.COUNT)
        if ledger.short([*unpaid, payment], holding.balance or 0, coin):
            return News(Step.FAIL, problem=Problem.FUNDS)
        return News(problem=Problem.FEES) if fees.left < EMISSION_FEE else None

    async def send(self, order: Order) -> News:
        identity = await self.identity()
        if not self.has_signed(order) and (news := await self.assess(order, ())):
            return news
        try:
            invoke = hook.paying(self.address, order.payment, order.approval)
            return _on_the_way(await identity.send(_label(order), invoke))
        except CorralError as error:
            if error.code not in _HOLD_UPS:
                raise
            return News(problem=_HOLD_UPS[error.code])

    def has_signed(self, order: Order) -> bool:
        """Before the identity's outbox is open, it may have."""
        return not self._account or self._account.sender.get(_label(order)) is not None

    async def track(self, orders: Sequence[Order], *, deep: bool) -> list[News]:
        sender = (await self.identity()).sender
        await sender.refresh()
        ledger = await self._ledger()
        return await asyncio.gather(
            *(self._news(ledger, order, sender.get(_label(order))) for order in orders)
        )

    async def _news(self, ledger: Ledger, order: Order, sending: Sending | None) -> News:
        payment, approval = order.payment, order.approval
        if use := await ledger.use(self.address, payment):
            return _decided(ledger, payment, use)
        if sending and sending.open:
            return _on_the_way(sending)
        if sending and not sending.outcome:
            self.forget(order)  # it can never apply now, so the payer signs another
            return News(Step.LOSE)
        standing = ledger.empty_standing(await ledger.known_config(self.address))
        final = not approval or bool(standing.lapse(approval))
        if not sending or not sending.outcome:
            return News(absent=True, final=final)
        if sending.outcome.ledger > ledger.index:
            return News()  # this node is behind the one that had the Invoke
        refusal = hook.refusal(sending.outcome, self.address)
        if refusal in _ASKS:
            self.forget(order)
            return News(Step.ASK, cause=_ASKS[refusal])
        # Where the Hook refused nothing, its payment failed and gave the id back.
        return News(Step.FAIL, sending.hash, _REFUSALS.get(refusal, Problem.REJECTED), final=final)

    def forget(self, order: Order) -> None:
        if self._account:
            self._account.sender.forget(_label(order))

    async def relay(self, name: str, to: str, data: bytes) -> None:
        raise CorralError("not_evm", f"That needs an EVM network, not {self.network.label}.")

    async def upkeep(self, *, freeze: bool) -> bool:
        identity = await self.identity()
        await identity.sender.refresh()
        if (chore := identity.sender.get(_CHORE)) and chore.open:
            return True
        identity.sender.forget(_CHORE)
        if chore and chore.outcome:
            if not chore.outcome.ok:
                raise CorralError("reverted", "The treasury turned down a top-up or a freeze.")
            self._refuelled = chore.outcome.ledger + 1
        ledger = await self._ledger()
        config, fees, coin, held = await asyncio.gather(
            ledger.known_config(self.address),
            ledger.meter(self.address, hook.FEES),
            ledger.coin(self.address),
            ledger.spare(identity.address),
        )
        if config.frozen or config.key != self._public:
            return False
        if freeze:
            await identity.send(_CHORE, hook.invoke(self.address, "F", {}))
            return True
        if ledger.index < self._refuelled:
            return True
        # What is kept back pays the fees of emitted payments, and the reserves of their ids.
        full, kept = self.network.fee_float, self.network.fee_cap // 2
        drops = min(full - held, fees.limit.per_payment - kept, fees.left - kept, coin - kept)
        if wanted := held < full * 3 // 4 and drops >= full // 8:
            await identity.send(_CHORE, hook.refuelling(self.address, identity.address, drops))
        return wanted

    async def close(self) -> None:
        if self._account:
            self._account.close()
        await self._client.close()


def _label(order: Order) -> str:
    return f"treasury/{order.payment.id}"


def _on_the_way(sending: Sending) -> News:
    if sending.state in (State.SENT, State.VALIDATED):
        return News(Step.SEND, sending.hash)
    return News(Step.LOSE, sending.hash, Problem.FEES if "INSUF_FEE" in sending.refusal else None)


def _decided(ledger: Ledger, payment: Payment, use: Use) -> News:
    match ledger.outcome(payment, use).outcome:
        case Outcome.CANCELLED:
            return News(Step.CANCEL, final=True)
        case Outcome.OTHER_TERMS:
            return News(Step.FAIL, problem=Problem.KEY_REUSED, final=True)
    landed = use.status == Status.PAID
    return News(Step.SETTLE if landed else Step.SEND, ids.to_hex(use.payment), final=landed)
