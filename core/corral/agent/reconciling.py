"""A restored journal is behind: requests that it has as waiting may have been decided and paid."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from corral.ledgers.interface import Order
from corral.model.spends import Problem, State, Step, follow
from corral.protocol.recovery import Reconcile

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

_DECIDING = (Step.SETTLE, Step.SEND, Step.CANCEL, Step.EXPIRE)


async def reconcile(daemon: "Daemon", command: Reconcile, only: str | None = None) -> list[str]:
    """Spends that were on their way need nothing here: each is looked up before it is sent."""
    journal = daemon.journal
    for record in list(journal.open.values()):
        payment = record.spend.payment
        if record.spend.state is not State.PENDING or only not in (None, payment.network):
            continue
        payer = await daemon.spending.payer(payment.network)
        news = await payer.treasury.assess(Order(payment, command.approvals.get(record.id)), ())
        if journal.open.get(record.id) != record:
            continue
        if news and news.step and (news.step in _DECIDING or news.problem is Problem.KEY_REUSED):
            state = follow(State.APPROVED, news.step)
            spend = replace(record.spend, state=state, tx=news.tx, problem=news.problem)
            paid = news.step in (Step.SETTLE, Step.SEND)  # followed until it is final
            journal.save(replace(record, spend=spend, open=paid))
            payer.wake()
        elif record.id in command.denied:
            spend = replace(record.spend, state=State.DENIED, denial=command.denied[record.id])
            journal.save(replace(record, spend=spend, open=False))
    return [each for each in command.asked if not journal.by_id(each)]
