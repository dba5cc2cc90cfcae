"""The questions about clusters."""

from collections.abc import Callable

from corral.model.clusters import Cluster, Kind, Run
from corral.model.errors import CorralError
from corral.model.networks import XAH, XAHAU
from corral.model.text import visible
from corral.owner.records import Agent
from corral.owner.xahau import (
    accounts,
    cluster_actions,
    cluster_founding,
    cluster_watching,
    clusters,
)
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form, Question
from corral_desktop.language import later, tr
from corral_desktop.session import Session

Added = Callable[[Cluster], None]
_KINDS = (
    wording.option(Kind.COMMISSION, tr("Commission: a paid job")),
    wording.option(Kind.PERSISTENCE, tr("Persistence: unpaid, lasting")),
)


class _Founding(Form):
    source = "dialogs/FoundDialog.qml"


def _network(session: Session) -> Field:
    offered = {each.name: each for each in session.networks() if each.ledger == XAHAU}
    if not offered:
        raise CorralError(
            "not_xahau", tr("Clusters live on Xahau. Add a Xahau network in Settings.")
        )
    usual = accounts.network_named(session.owner).name
    chosen = usual if usual in offered else next(iter(offered))
    return Field(tr("Network"), text=chosen, options=wording.networks(offered.values()))


def found(session: Session, added: Added) -> None:
    async def work(answers: Answers) -> None:
        name, network, kind, seats, moment, stake, rate, moments, threshold, code = answers.texts
        paid = kind == Kind.COMMISSION  # the dialog hides its pay otherwise
        typed = cluster_founding.Typed(
            kind=kind,
            seats=seats,
            moment=moment,
            stake=stake,
            rate=rate if paid else "",
            moments=moments if paid else "",
            threshold=threshold,
            contract=code,
        )
        answers.progress(tr("Working out the cost"))
        plan = await cluster_founding.plan(session.owner, name, typed, network)
        text, action = (
            plan.summary.replace("\n  ", "\n•  "),
            tr("Pay about {amount}", amount=XAH.show(plan.cost)),
        )
        if await form.confirm(Question(tr("Found {name}?", name=plan.name), text, action)):
            answers.progress(tr("Founding it"))
            added((await cluster_founding.found(session.owner, plan, answers.progress)).cluster)

    usual = cluster_founding.Typed()
    fields = (
        Field(tr("Name")),
        _network(session),
        Field(tr("Kind"), text=usual.kind, options=_KINDS),
        Field(tr("Seats"), text=usual.seats),
        Field(tr("Length of a moment"), tr("Seats rotate after each."), usual.moment),
        Field(tr("Stake in XAH"), tr("A member gets it back on leaving."), usual.stake),
        Field(tr("Pay in XAH"), tr("For one seat and one moment.")),
        Field(tr("Number of moments"), tr("You fund all of them in advance.")),
        Field(tr("Threshold in percent"), tr("As the nodes are set up."), usual.threshold),
        Field(tr("Hash of the program"), tr("Optional: what members are to run.")),
    )
    form = _Founding(session, work, title=tr("Found a cluster"), fields=fields, action=tr("Review"))
    form.open()


def watch(session: Session, added: Added) -> None:
    async def work(answers: Answers) -> None:
        address, name, network = answers.texts
        answers.progress(tr("Reading the cluster"))
        added(await cluster_watching.watch(session.owner, address, network, name.strip() or None))

    Form(
        session,
        work,
        title=tr("Watch a cluster"),
        text=tr("Corral reads its ledger, and calls the nodes that its members name."),
        fields=(
            Field(tr("Address"), placeholder="r…"),
            Field(tr("Name"), tr("Optional.")),
            _network(session),
        ),
        action=tr("Watch"),
    ).open()


def _join(session: Session, cluster: Cluster) -> None:
    async def work(answers: Answers) -> str | None:
        lending = Question(tr("Lend its node?"), cluster_actions.LENDING, tr("Lend it"))
        if not answers.texts[1].strip() and not await form.confirm(lending):
            return None
        answers.progress(tr("Bidding"))
        return (await cluster_actions.join(session.owner, cluster, *answers.texts)).summary

    known = cluster.reading.members if cluster.reading else ()
    members = {each.agent_id for each in known if each.run is not Run.NOT_LENT}
    agents = tuple(
        wording.option(agent.id, visible(agent.name))
        for agent in session.agents.values()
        if agent.wallet(cluster.network) and agent.id not in members
    )
    if not agents:
        raise CorralError(
            "no_wallet",
            tr("No agent is left to join. One needs a wallet on this network: add it on its page."),
        )
    hint = tr("From public_key in HotPocket's hp.cfg. Leave it empty for an agent on Evernode.")
    form = Form(
        session,
        work,
        title=tr("Join {name}", name=cluster.name),
        text=cluster_actions.join_terms(cluster),
        fields=(
            Field(tr("Agent"), text=agents[0]["value"], options=agents),
            Field(tr("Its node's public key"), hint, "", "ed…"),
            Field(tr("Its node's address"), tr("Optional, and public."), "", "node.example:8081"),
        ),
        action=tr("Bid for a seat"),
    )
    form.open()


def _fund(session: Session, cluster: Cluster) -> None:
    async def work(answers: Answers) -> str | None:
        drops = XAH.parse(answers.texts[0])
        text = tr("It goes from your address into the escrow of {name}.", name=cluster.name)
        amount = XAH.show(drops)
        if not await form.confirm(
            Question(tr("Send {amount}?", amount=amount), text, tr("Send {amount}", amount=amount))
        ):
            return None
        answers.progress(tr("Funding the escrow"))
        return (await cluster_actions.fund(session.owner, cluster, drops)).summary

    form = Form(
        session,
        work,
        title=tr("Fund {name}", name=cluster.name),
        text=tr("What its members do not earn comes back to you when it closes."),
        fields=(Field(tr("Amount in XAH")),),
        action=tr("Review"),
    )
    form.open()


def _cancel(session: Session, cluster: Cluster) -> None:
    async def work(answers: Answers) -> str:
        return (await cluster_actions.cancel(session.owner, cluster, answers.progress)).summary

    text = tr(
        "Members are paid out, their tokens burn, and you get the rest. It cannot be restarted."
    )
    title = tr("End {name} for good?", name=cluster.name)
    Form(session, work, title=title, text=text, action=tr("End it"), tone="danger").open()


def _wind_up(session: Session, cluster: Cluster) -> None:
    async def work(answers: Answers) -> str:
        return (await cluster_actions.wind_up(session.owner, cluster, answers.progress)).summary

    text = tr("Members are paid out, and what is left of the escrow and the reserves comes to you.")
    Form(
        session,
        work,
        title=tr("Close {name}?", name=cluster.name),
        text=text,
        action=tr("Close and claim"),
    ).open()


def _forget(session: Session, cluster: Cluster) -> None:
    async def work(_answers: Answers) -> None:
        clusters.forget(session.owner, cluster)

    text = tr(
        "Nothing changes on the ledger. You can watch it again at {address}.",
        address=cluster.address,
    )
    title = tr("Stop watching {name}?", name=cluster.name)
    Form(session, work, title=title, text=text, action=tr("Stop watching")).open()


def _claim(session: Session, cluster: Cluster, agent: Agent) -> None:
    async def work(answers: Answers) -> str:
        answers.progress(tr("Claiming"))
        return (await cluster_actions.claim(session.owner, cluster, agent.id)).summary

    text = tr(
        "What it has earned in {name} goes to its treasury, less a network fee.", name=cluster.name
    )
    title = tr("Claim for {name}?", name=visible(agent.name))
    Form(session, work, title=title, text=text, action=tr("Claim now")).open()


def _leave(session: Session, cluster: Cluster, agent: Agent) -> None:
    async def work(answers: Answers) -> str:
        answers.progress(tr("Leaving"))
        return (await cluster_actions.leave(session.owner, cluster, agent.id)).summary

    text = tr("Its stake and its earnings go to its treasury. It earns nothing for this moment.")
    title = tr("Have {name} leave {name2}?", name=visible(agent.name), name2=cluster.name)
    Form(session, work, title=title, text=text, action=tr("Leave now"), tone="danger").open()


ON_CLUSTER = {"join": _join, "fund": _fund, "cancel": _cancel, "close": _wind_up, "forget": _forget}
ON_MEMBER = {later("Claim"): _claim, later("Leave"): _leave}
