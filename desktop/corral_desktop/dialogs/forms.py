"""The short questions about requests and agents."""

from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner import approvals, fleet, freezing
from corral.owner.cards import Card
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form
from corral_desktop.language import tr, trn
from corral_desktop.session import Session

_NAMED = 5  # how many agents a message lists


def _terms(session: Session, card: Card) -> str:
    amount = "" if session.locked or not card.payment.amount else card.amount
    parts = amount, wording.kind(card.payment), visible(card.agent.name)
    return " · ".join(filter(None, parts))


def _who(agents: list[Agent]) -> str:
    return (
        visible(agents[0].name)
        if len(agents) == 1
        else trn("all {n} agent", "all {n} agents", len(agents))
    )


def deny(session: Session, card: Card) -> None:
    async def work(answers: Answers) -> None:
        await approvals.deny(session.owner, card.request, *answers.texts)

    Form(
        session,
        work,
        title=tr("Deny this request?"),
        text=f"{_terms(session, card)}\n" + tr("It will not be made. Denying costs nothing."),
        fields=(
            Field(tr("Reason"), tr("Optional. The agent is told, so that it can change course.")),
        ),
        action=tr("Deny request"),
        tone="danger",
    ).open()


def cancel(session: Session, card: Card) -> None:
    async def work(answers: Answers) -> None:
        await approvals.cancel(session.owner, card.request, answers.progress)

    Form(
        session,
        work,
        title=tr("Take back your approval?"),
        text=f"{_terms(session, card)}\n"
        + tr(
            "It is signed and can still be made. Taking it back costs a network fee, and works "
            "only if it gets there first."
        ),
        action=tr("Take it back"),
        tone="danger",
    ).open()


def freeze(session: Session, agents: list[Agent]) -> None:
    async def work(answers: Answers) -> str:
        results = await freezing.freeze(session.owner, agents, answers.progress)
        doubtful = [each for each in results if not each.ledger]
        if not doubtful:
            return results[0].summary
        lines = [f"{visible(each.agent.name)}: {each.summary}" for each in doubtful[:_NAMED]]
        if len(results) > 1:
            lines.insert(
                0,
                tr(
                    "The ledger confirms {number} of {count}.",
                    number=len(results) - len(doubtful),
                    count=len(results),
                ),
            )
        raise CorralError("not_frozen", "\n".join(lines))

    Form(
        session,
        work,
        title=tr("Freeze {who}?", who=_who(agents)),
        text=tr(
            "Spending stops on the ledger itself, whether or not a daemon answers. Approvals that "
            "you have signed and that are not yet paid become void. You can unfreeze later."
        ),
        done=tr("You froze {who}", who=_who(agents)),
        action=tr("Freeze now"),
        tone="danger",
    ).open()


def unfreeze(session: Session, agents: list[Agent]) -> None:
    async def work(answers: Answers) -> None:
        await freezing.unfreeze(session.owner, agents, answers.progress)

    Form(
        session,
        work,
        title=tr("Unfreeze {who}?", who=_who(agents)),
        text=trn(
            "Spending within the limits starts again at once. This costs {n} network fee.",
            "Spending within the limits starts again at once. This costs {n} network fees.",
            sum(len(agent.wallets) for agent in agents),
        ),
        action=tr("Unfreeze now"),
    ).open()


def rename(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> None:
        await fleet.rename(session.owner, agent.id, *answers.texts)

    field = Field(tr("Name"), text=agent.name)
    Form(session, work, title=tr("Rename this agent"), fields=(field,), action=tr("Save")).open()


def forget(session: Session, agent: Agent) -> None:
    async def work(_answers: Answers) -> None:
        await fleet.forget(session.owner, agent.id)

    Form(
        session,
        work,
        title=tr("Forget {who}?", who=_who([agent])),
        text=tr(
            "It leaves this computer, with its history. Its wallets have to be empty or frozen "
            "first. They stay yours, and your 24 words can find them again."
        ),
        action=tr("Forget"),
        tone="danger",
    ).open()
