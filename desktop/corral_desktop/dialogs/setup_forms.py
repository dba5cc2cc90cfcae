"""The short questions about relays, ABIs and the side account."""

import asyncio
from pathlib import Path

from corral.channel.relays import DEFAULT_NODE, is_relayed, logos_relay, parse_login, parse_relay
from corral.model.errors import CorralError
from corral.model.text import visible
from corral.model.untried import untried
from corral.owner import calls, relays
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form, Question
from corral_desktop.language import tr, trn
from corral_desktop.session import Session


def _read(path: str, field: str, most: int = 2**16) -> str:
    """Never names the path, which may be the secret itself, typed there by mistake."""
    if not path.strip():
        return ""
    try:
        with Path(path.strip()).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(most + 1)
        if text.strip() and len(text) <= most:
            return text
        cause = tr("It is empty, or too large.")
    except (OSError, ValueError, RuntimeError) as error:
        cause = f"{error.strerror}." if isinstance(error, OSError) else tr("It is not a text file.")
    raise CorralError(
        "bad_file", tr("{field} cannot be used. {cause} Check it.", field=field, cause=cause)
    )


def add_relay(session: Session) -> None:
    async def work(answers: Answers) -> None:
        name, servers, user, secret, creds, ca = answers.texts
        login = parse_login(
            user=user,
            **{"password" if user.strip() else "token": secret},
            creds=await asyncio.to_thread(_read, creds, tr("The credentials file")),
        )
        relay = parse_relay(
            [servers], login, await asyncio.to_thread(_read, ca, tr("The authority file"))
        )
        answers.progress(tr("Logging in to it"))
        await relays.add(session.owner, name, relay)

    Form(
        session,
        work,
        title=tr("Add a relay"),
        fields=(
            Field(tr("Name"), tr("A name that you have used replaces that relay's settings.")),
            Field(
                tr("Servers"),
                tr("Of one NATS cluster, with spaces between."),
                "",
                "tls://host:4222",
            ),
            Field(tr("User (optional)")),
            Field(
                tr("Password or token (optional)"), tr("With no user, it is a token."), secret=True
            ),
            Field(
                tr("Credentials file (optional)"), placeholder=tr(".creds or .nk"), browse="file"
            ),
            Field(tr("Authority file (optional)"), placeholder="ca.pem", browse="file"),
        ),
        action=tr("Add relay"),
    ).open()


def add_logos(session: Session) -> None:
    async def work(answers: Answers) -> None:
        name, node, agent_node = answers.texts
        relay = logos_relay(node, agent_node)
        answers.progress(tr("Asking your node"))
        await relays.add(session.owner, name, relay)

    Form(
        session,
        work,
        title=tr("Add Logos Messaging"),
        text=tr(
            "You and each agent run a node on the same network. It is slow and its messages are "
            "few, so it suits approvals for a handful of agents, not files."
        ),
        fields=(
            Field(tr("Name"), text="logos"),
            Field(tr("Your node"), tr("Its REST address."), DEFAULT_NODE),
            Field(tr("Each agent's node"), tr("As that agent's machine sees it."), DEFAULT_NODE),
        ),
        action=tr("Add relay"),
        untried=untried("waku"),
    ).open()


def remove_relay(session: Session, name: str) -> None:
    async def work(_answers: Answers) -> None:
        relays.remove(session.owner, name)

    title, text = (
        tr("Remove {name}?", name=name),
        tr("It leaves this computer, with its credentials."),
    )
    Form(session, work, title=title, text=text, action=tr("Remove relay"), tone="danger").open()


def move(session: Session, agents: list[Agent], relay: str = "") -> None:
    async def work(answers: Answers) -> str:
        agent_id, name, *node = answers.texts
        done = await relays.use(session.owner, agent_id, name or None, answers.progress, *node)
        if done.warning:
            raise CorralError("route_not_recorded", f"{done.summary} {done.warning}")
        return done.summary

    names = tuple(wording.option(agent.id, visible(agent.name)) for agent in agents)
    known = relays.listed(session.owner)
    ways = (wording.option(each.name, each.name) for each in known)
    nodes = (
        Field(
            tr("Its node (optional)"),
            tr("Only for {name}.", name=each.name),
            placeholder=each.agent_node,
        )
        for each in known
        if each.agent_node
    )
    first = next((agent for agent in agents if not is_relayed(agent.route)), agents[0])
    Form(
        session,
        work,
        title=tr("Change how an agent is reached"),
        text=tr(
            "The route changes only once the agent has answered on the new one. Recording it costs "
            "a network fee for each wallet."
        ),
        fields=(
            Field(tr("Agent"), text=first.id, options=names),
            Field(
                tr("Relay"), text=relay, options=(wording.option("", tr("None: directly")), *ways)
            ),
            *nodes,
        ),
        action=tr("Move agent"),
    ).open()


def add_abi(session: Session) -> None:
    async def work(answers: Answers) -> str:
        network, address, name, path = answers.texts
        data = await asyncio.to_thread(_read, path, tr("The ABI file"), calls.MAX_ABI)
        abi = await calls.plan_abi(session.owner, network, address, name, data.encode())
        calls.add_abi(session.owner, abi)
        return trn(
            "Added {name}, with {n} function.",
            "Added {name}, with {n} functions.",
            len(abi.functions),
            name=abi.name,
        )

    offered = {each.name: each for each in session.networks() if each.ledger == "evm"}
    usual, options = session.owner.store.settings.network, wording.networks(offered.values())
    chosen = usual if usual in offered else next(iter(offered), "")
    Form(
        session,
        work,
        title=tr("Add a contract's ABI"),
        text=tr("Approval cards trust the names in it, so take it from the contract's makers."),
        fields=(
            Field(tr("Network"), text=chosen, options=options),
            Field(tr("Contract address"), placeholder="0x"),
            Field(tr("Name"), tr("What cards will call this contract.")),
            Field(tr("ABI file"), tr("An ABI, or a compiler's artifact, as JSON."), browse="file"),
        ),
        action=tr("Add ABI"),
    ).open()


def remove_abi(session: Session, network: str, address: str) -> None:
    async def work(_answers: Answers) -> None:
        calls.remove_abi(session.owner, network, address)

    title, text = (
        tr("Remove this ABI?"),
        tr("Cards will no longer read calls to {address} by it.", address=address),
    )
    Form(session, work, title=title, text=text, action=tr("Remove ABI"), tone="danger").open()


def collect(session: Session, agent_id: str, network: str) -> None:
    async def work(answers: Answers) -> str | None:
        answers.progress(tr("Reading the side account"))
        side = await calls.side_account(session.owner, agent_id, network, answers.texts[0].strip())
        if held := ", ".join(asset.show(units) for asset, units in side.holdings if units):
            text = tr("It moves from the side account to the agent's wallet, for a network fee.")
            if not await form.confirm(
                Question(tr("Collect {held}?", held=held), text, tr("Collect"))
            ):
                return None
        tx = await calls.collect(session.owner, side, answers.progress)
        return tr("Collected, in transaction {tx}", tx=tx)

    form = Form(
        session,
        work,
        title=tr("Collect from the side account"),
        text=tr(
            "Contract calls are made from a side account, so that they cannot reach the wallet. "
            "What they leave or earn stays there until you collect it."
        ),
        fields=(
            Field(tr("Token (optional)"), tr("A symbol or an address. Empty: all on your list.")),
        ),
        action=tr("Look"),
    )
    form.open()
