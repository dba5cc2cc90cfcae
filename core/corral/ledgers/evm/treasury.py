"""An EVM wallet in the hands of its signer."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from corral.keys.evm import EvmKey
from corral.ledgers.evm import wallet_codec
from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.outbox import Sending
from corral.ledgers.evm.rpc import Reverted, Rpc, read
from corral.ledgers.evm.sender import Sender
from corral.ledgers.evm.wallet_codec import WALLET
from corral.ledgers.interface import News, Order, Standing
from corral.ledgers.life import Landing
from corral.model.errors import CorralError
from corral.model.limits import Cause, WalletView
from corral.model.networks import Network
from corral.model.spends import Entry, Outcome, Payment, Problem, Step

_CHORE = "chore/"
_BEAT, _RESTART, _GIVE_BACK = "beat/", "restart/", "give-back/"
_HOLD_UPS = {"no_gas": Problem.FEES, "fee_cap": Problem.FEE_CAP}


class _Log(Struct, rename="camel"):
    transaction_hash: str


class EvmTreasury:
    def __init__(self, network: Network, address: str, signer: EvmKey, home: Path) -> None:
        self.network = network
        self.address = address
        self._signer = signer
        self._rpc = Rpc(network)
        self._sender = Sender(self._rpc, signer, home)
        self._sendings = self._sender.outbox.sendings
        self._drawing = True
        self._report = WALLET.report(address, wallet_codec.reported_assets(network)).call()

    async def view(self) -> WalletView:
        return wallet_codec.read_view(self.network, await self._rpc.one(self._report))

    async def assess(self, order: Order, in_flight: Sequence[Order]) -> News | None:
        payment, approval = order.payment, order.approval
        rivals = [each for each in in_flight if each.payment.asset == payment.asset]
        payments = [payment, *(each.payment for each in rivals)]
        report, *answers = await self._rpc.batch(
            [self._report, *wallet_codec.ask_standing(self.address, payments)]
        )
        view = wallet_codec.read_view(self.network, report)
        standing = wallet_codec.read_standing(payments, answers)
        entry, *others = standing.entries
        if entry.outcome is not Outcome.UNUSED:
            return await self._decided(payment, entry, standing)
        if view.frozen:
            return News(Step.FAIL, problem=Problem.FROZEN)
        if view.signer != self._signer.address:
            return News(Step.FAIL, problem=Problem.REVOKED)
        if approval and (lapse := standing.lapse(approval)):
            return News(lapse, problem=Problem.VOID)
        # What the view already counts must not be counted a second time.
        ahead = [
            rival
            for rival, other in zip(rivals, others, strict=True)
            if other.outcome is Outcome.UNUSED or other.block > view.block
        ]
        holding = view.holdings.get(payment.asset)
        if not holding:
            return News(Step.FAIL, problem=Problem.REJECTED)
        if not approval:
            budgeted = sum(each.payment.amount for each in ahead if not each.approval)
            if cause := await self._cause(payment, view) or holding.cause(payment.amount, budgeted):
                return News(Step.ASK, cause=cause)
        needed = payment.amount + sum(each.payment.amount for each in ahead)
        if holding.available is not None and needed > holding.available:
            return News(Step.FAIL, problem=Problem.FUNDS)
        return None

    async def _cause(self, payment: Payment, view: WalletView) -> Cause | None:
        if payment.call is not None:
            return Cause.CALL
        if not view.allow_list:
            return None
        answer = await self._rpc.one(WALLET.payees(self.address, payment.to).call())
        return None if WALLET.payees.result(answer)[0] else Cause.PAYEE

    async def send(self, order: Order) -> News:
        if sending := self._sendings.get(order.payment.id):
            return _on_the_way(sending)
        try:
            transaction = wallet_codec.paying(self.address, order)
            # A payment leaves enough for the transaction that refills the float.
            sending = await self._sender.send(
                order.payment.id, transaction, self._ceiling, spare=True
            )
        except Reverted:
            return await self.assess(order, ()) or News(Step.FAIL, problem=Problem.REJECTED)
        except CorralError as error:
            if error.code not in _HOLD_UPS:
                raise
            return News(problem=_HOLD_UPS[error.code])
        return _on_the_way(sending)

    def has_signed(self, order: Order) -> bool:
        return order.payment.id in self._sendings

    def _ceiling(self, gas: int) -> int:
        return self.network.fee_cap // gas

    async def track(self, orders: Sequence[Order], *, deep: bool) -> list[News]:
        await self._sender.tend(deep=deep)
        news = {order.payment.id: self._by_receipt(order) for order in orders}
        if rest := [order for order in orders if not news[order.payment.id]]:
            payments = [order.payment for order in rest]
            answers = await self._rpc.batch(wallet_codec.ask_standing(self.address, payments))
            standing = wallet_codec.read_standing(payments, answers)
            for order, entry in zip(rest, standing.entries, strict=True):
                news[order.payment.id] = await self._by_state(order, entry, standing)
        return [news[order.payment.id] or News() for order in orders]

    def _by_receipt(self, order: Order) -> News | None:
        sending = self._sendings.get(order.payment.id)
        if not sending:
            return None
        if not sending.mined or not self._sender.confirmed(sending):
            return _on_the_way(sending)
        return (
            News(Step.SETTLE, sending.mined.tx, final=sending.final) if sending.mined.ok else None
        )

    async def _by_state(self, order: Order, entry: Entry, standing: Standing) -> News:
        """Our own transaction did not pay. Another may have, or may yet relay the approval."""
        sending = self._sendings.get(order.payment.id)
        ours_is_over = not sending or sending.final
        if entry.outcome is not Outcome.UNUSED:
            news = await self._decided(order.payment, entry, standing)
            return replace(news, final=ours_is_over and entry.block <= self._sender.finalized)
        final = ours_is_over and (not order.approval or bool(standing.lapse(order.approval)))
        if not sending or not sending.mined:
            return News(absent=not sending, final=final)
        if not standing.confirms(sending.mined.block, self.network):
            return News()  # this node is behind the one that had the receipt
        return News(Step.FAIL, sending.mined.tx, Problem.REJECTED, final=final)

    async def _decided(self, payment: Payment, entry: Entry, standing: Standing) -> News:
        if not standing.confirms(entry.block, self.network):
            return News(Step.SEND)
        if entry.outcome is Outcome.CANCELLED:
            return News(Step.CANCEL)
        if entry.outcome is Outcome.OTHER_TERMS:
            return News(Step.FAIL, problem=Problem.KEY_REUSED)
        block, topics = hex(entry.block), [wallet_codec.PAID_TOPIC, "0x" + payment.id]
        query = {"address": self.address, "fromBlock": block, "toBlock": block, "topics": topics}
        answer = await self._rpc.one(("eth_getLogs", [query]))
        with suppress(CorralError, IndexError):  # it is paid even if the node has pruned its logs
            return News(Step.SETTLE, read(answer, list[_Log])[0].transaction_hash)
        return News(Step.SETTLE)

    def forget(self, order: Order) -> None:
        self._sender.outbox.drop(order.payment.id)

    async def upkeep(self, *, freeze: bool) -> bool:
        chores = [each for each in self._sendings.values() if each.label.startswith(_CHORE)]
        if chores:
            await self._sender.tend(deep=True)
        for chore in chores:
            if chore.final:
                self._sender.outbox.drop(chore.label)
        if not all(chore.mined for chore in chores):
            return True
        transaction = self._chore(await self.view(), freeze)
        if transaction:
            await self._sender.send(_CHORE + secrets.token_hex(8), transaction, self._ceiling)
        return transaction is not None

    async def relay(self, name: str, to: str, data: bytes) -> None:
        if (label := _CHORE + name) not in self._sendings:
            await self._sender.send(label, Transaction(to, data), self._ceiling)

    async def beat(self, pointer: bytes) -> Landing:
        return await self._one_at_a_time(_BEAT, WALLET.pulse(self.address, pointer))

    async def restart(self, bounty_to: str) -> Landing:
        transaction = WALLET.restart(self.address, self._signer.address, bounty_to)
        return await self._one_at_a_time(_RESTART, transaction)

    async def give_back(self) -> Landing | None:
        self._drawing = False
        try:
            return await self._one_at_a_time(_GIVE_BACK, Transaction(self.address), sweep=True)
        except CorralError as error:
            if error.code != "no_gas":
                raise
            return None

    async def _one_at_a_time(
        self, kind: str, transaction: Transaction, *, sweep: bool = False
    ) -> Landing:
        await self._sender.tend()
        label = _CHORE + kind
        waiting = (s for s in self._sendings.values() if s.label.startswith(label) and not s.mined)
        sending = next(waiting, None) or await self._sender.send(
            label + secrets.token_hex(8), transaction, self._ceiling, sweep=sweep
        )

        async def landing() -> str | None:
            await self._sender.tend()
            if not (sending.mined and sending.mined.tx and self._sender.confirmed(sending)):
                return None
            if not sending.mined.ok:
                raise CorralError("reverted", f"{self.network.label} did not carry it out.")
            return sending.mined.tx

        return landing

    def _chore(self, view: WalletView, freeze: bool) -> Transaction | None:
        if view.frozen or view.signer != self._signer.address:
            return None
        if freeze:
            return WALLET.freeze(self.address)
        full = self.network.fee_float
        amount = min(
            full - view.signer_float,
            view.fees.limit.per_payment,
            view.fees.left,
            view.holdings[self.network.coin.id].available or 0,
        )
        # Small top-ups would spend more on their own fees than they bring.
        wanted = view.signer_float < full * 3 // 4 and amount >= full // 8
        return WALLET.refuel(self.address, amount) if wanted and self._drawing else None

    async def close(self) -> None:
        await self._rpc.close()
        self._sender.outbox.close()


def _on_the_way(sending: Sending) -> News:
    mined = sending.mined
    tx = mined.tx if mined and mined.tx else sending.attempts[-1].hash
    if mined or sending.accepted:
        return News(Step.SEND, tx, Problem.FEE_CAP if sending.capped and not mined else None)
    return News(Step.LOSE, tx, Problem.FEES if "funds" in sending.refusal else None)
