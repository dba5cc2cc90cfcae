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
from corral_desktop.session import Session

Added = Callable[[Cluster], None]
_KINDS = (
    wording.option(Kind.COMMISSION, "Commission: a paid job"),
    wording.option(Kind.PERSISTENCE, "Persistence: unpaid, lasting"),
)


class _Founding(Form):
    source = "dialogs/FoundDialog.qml"


def _network(session: Session) -> Field:
    offered = {each.name: each for each in session.networks() if each.ledger == XAHAU}
    if not offered:
        raise CorralError("not_xahau", "Clusters live on Xahau. Add a Xahau network in Settings.")
    usual = accounts.network_named(session.owner).name
    chosen = usual if usual in offered else next(iter(offered))
    return Field("Network", text=chosen, options=wording.networks(offered.values()))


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
        answers.progress("Working out the cost")
        plan = await cluster_founding.plan(session.owner, name, typed, network)
        text, action = plan.summary.replace("\n  ", "\n•  "), f"Pay about {XAH.show(plan.cost)}"
        if await form.confirm(Question(f"Found {plan.name}?", text, action)):
            answers.progress("Founding it")
            added((await cluster_founding.found(session.owner, plan, answers.progress)).cluster)

    usual = cluster_founding.Typed()
    fields = (
        Field("Name"),
        _network(session),
        Field("Kind", text=usual.kind, options=_KINDS),
        Field("Seats", text=usual.seats),
        Field("Length of a moment", "Seats rotate after each.", usual.moment),
        Field("Stake in XAH", "A member gets it back on leaving.", usual.stake),
        Field("Pay in XAH", "For one seat and one moment."),
        Field("Number of moments", "You fund all of them in advance."),
        Field("Threshold in percent", "As the nodes are set up.", usual.threshold),
        Field("Hash of the program", "Optional: what members are to run."),
    )
    form = _Founding(session, work, title="Found a cluster", fields=fields, action="Review")
    form.open()


def watch(session: Session, added: Added) -> None:
    async def work(answers: Answers) -> None:
        address, name, network = answers.texts
        answers.progress("Reading the cluster")
        added(await cluster_watching.watch(session.owner, address, network, name.strip() or None))

    Form(
        session,
        work,
        title="Watch a cluster",
        text="Corral reads its ledger, and calls the nodes that its members name.",
        fields=(Field("Address", placeholder="r…"), Field("Name", "Optional."), _network(session)),
        action="Watch",
    ).open()


def _join(session: Session, cluster: Cluster) -> None:
    async def work(answers: Answers) -> str | None:
        lending = Question("Lend its node?", cluster_actions.LENDING, "Lend it")
        if not answers.texts[1].strip() and not await form.confirm(lending):
            return None
        answers.progress("Bidding")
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
            "No agent is left to join. One needs a wallet on this network: add it on its page.",
        )
    hint = "From public_key in HotPocket's hp.cfg. Leave it empty for an agent on Evernode."
    form = Form(
        session,
        work,
        title=f"Join {cluster.name}",
        text=cluster_actions.join_terms(cluster),
        fields=(
            Field("Agent", text=agents[0]["value"], options=agents),
            Field("Its node's public key", hint, "", "ed…"),
            Field("Its node's address", "Optional, and public.", "", "node.example:8081"),
        ),
        action="Bid for a seat",
    )
    form.open()


def _fund(session: Session, cluster: Cluster) -> None:
    async def work(answers: Answers) -> str | None:
        drops = XAH.parse(answers.texts[0])
        text = f"It goes from your address into the escrow of {cluster.name}."
        amount = XAH.show(drops)
        if not await form.confirm(Question(f"Send {amount}?", text, f"Send {amount}")):
            return None
        answers.progress("Funding the escrow")
        return (await cluster_actions.fund(session.owner, cluster, drops)).summary

    form = Form(
        session,
        work,
        title=f"Fund {cluster.name}",
        text="What its members do not earn comes back to you when it closes.",
        fields=(Field("Amount in XAH"),),
        action="Review",
    )
    form.open()


def _cancel(session: Session, cluster: Cluster) -> None:
    async def work(answers: Answers) -> str:
        return (await cluster_actions.cancel(session.owner, cluster, answers.progress)).summary

    text = "Members are paid out, their tokens burn, and you get the rest. It cannot be restarted."
    title = f"End {cluster.name} for good?"
    Form(session, work, title=title, text=text, action="End it", tone="danger").open()


def _wind_up(session: Session, cluster: Cluster) -> None:
    async def work(answers: Answers) -> str:
        return (await cluster_actions.wind_up(session.owner, cluster, answers.progress)).summary

    text = "Members are paid out, and what is left of the escrow and the reserves comes to you."
    Form(session, work, title=f"Close {cluster.name}?", text=text, action="Close and claim").open()


def _forget(session: Session, cluster: Cluster) -> None:
    async def work(_answers: Answers) -> None:
        clusters.forget(session.owner, cluster)

    text = f"Nothing changes on the ledger. You can watch it again at {cluster.address}."
    title = f"Stop watching {cluster.name}?"
    Form(session, work, title=title, text=text, action="Stop watching").open()


def _claim(session: Session, cluster: Cluster, agent: Agent) -> None:
    async def work(answers: Answers) -> str:
        answers.progress("Claiming")
        return (await cluster_actions.claim(session.owner, cluster, agent.id)).summary

    text = f"What it has earned in {cluster.name} goes to its treasury, less a network fee."
    title = f"Claim for {visible(agent.name)}?"
    Form(session, work, title=title, text=text, action="Claim now").open()


def _leave(session: Session, cluster: Cluster, agent: Agent) -> None:
    async def work(answers: Answers) -> str:
        answers.progress("Leaving")
        return (await cluster_actions.leave(session.owner, cluster, agent.id)).summary

    text = "Its stake and its earnings go to its treasury. It earns nothing for this moment."
    title = f"Have {visible(agent.name)} leave {cluster.name}?"
    Form(session, work, title=title, text=text, action="Leave now", tone="danger").open()


ON_CLUSTER = {"join": _join, "fund": _fund, "cancel": _cancel, "close": _wind_up, "forget": _forget}
ON_MEMBER = {"Claim": _claim, "Leave": _leave}
