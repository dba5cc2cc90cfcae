"""The short questions about relays, ABIs and the side account."""

import asyncio
from pathlib import Path

from corral.channel.relays import DEFAULT_NODE, is_relayed, logos_relay, parse_login, parse_relay
from corral.model.errors import CorralError
from corral.model.text import plural, visible
from corral.model.untried import untried
from corral.owner import calls, relays
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form, Question
from corral_desktop.session import Session


def _read(path: str, what: str, most: int = 2**16) -> str:
    """Never names the path, which may be the secret itself, typed there by mistake."""
    if not path.strip():
        return ""
    try:
        with Path(path.strip()).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(most + 1)
        if text.strip() and len(text) <= most:
            return text
        cause = "it is empty, or too large"
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error.strerror) if isinstance(error, OSError) else "it is not a text file"
    raise CorralError("bad_file", f"The {what} cannot be used: {cause}. Check it.")


def add_relay(session: Session) -> None:
    async def work(answers: Answers) -> None:
        name, servers, user, secret, creds, ca = answers.texts
        login = parse_login(
            user=user,
            **{"password" if user.strip() else "token": secret},
            creds=await asyncio.to_thread(_read, creds, "credentials file"),
        )
        relay = parse_relay([servers], login, await asyncio.to_thread(_read, ca, "authority file"))
        answers.progress("Logging in to it")
        await relays.add(session.owner, name, relay)

    Form(
        session,
        work,
        title="Add a relay",
        fields=(
            Field("Name", "A name that you have used replaces that relay's settings."),
            Field("Servers", "Of one NATS cluster, with spaces between.", "", "tls://host:4222"),
            Field("User (optional)"),
            Field("Password or token (optional)", "With no user, it is a token.", secret=True),
            Field("Credentials file (optional)", placeholder=".creds or .nk", browse="file"),
            Field("Authority file (optional)", placeholder="ca.pem", browse="file"),
        ),
        action="Add relay",
    ).open()


def add_logos(session: Session) -> None:
    async def work(answers: Answers) -> None:
        name, node, agent_node = answers.texts
        relay = logos_relay(node, agent_node)
        answers.progress("Asking your node")
        await relays.add(session.owner, name, relay)

    Form(
        session,
        work,
        title="Add Logos Messaging",
        text="You and each agent run a node on the same network. It is slow and its messages are "
        "few, so it suits approvals for a handful of agents, not files.",
        fields=(
            Field("Name", text="logos"),
            Field("Your node", "Its REST address.", DEFAULT_NODE),
            Field("Each agent's node", "As that agent's machine sees it.", DEFAULT_NODE),
        ),
        action="Add relay",
        untried=untried("waku"),
    ).open()


def remove_relay(session: Session, name: str) -> None:
    async def work(_answers: Answers) -> None:
        relays.remove(session.owner, name)

    title, text = f"Remove {name}?", "It leaves this computer, with its credentials."
    Form(session, work, title=title, text=text, action="Remove relay", tone="danger").open()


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
        Field("Its node (optional)", f"Only for {each.name}.", placeholder=each.agent_node)
        for each in known
        if each.agent_node
    )
    first = next((agent for agent in agents if not is_relayed(agent.route)), agents[0])
    Form(
        session,
        work,
        title="Change how an agent is reached",
        text="The route changes only once the agent has answered on the new one. Recording it "
        "costs a network fee for each wallet.",
        fields=(
            Field("Agent", text=first.id, options=names),
            Field("Relay", text=relay, options=(wording.option("", "None: directly"), *ways)),
            *nodes,
        ),
        action="Move agent",
    ).open()


def add_abi(session: Session) -> None:
    async def work(answers: Answers) -> str:
        network, address, name, path = answers.texts
        data = await asyncio.to_thread(_read, path, "ABI file", calls.MAX_ABI)
        abi = await calls.plan_abi(session.owner, network, address, name, data.encode())
        calls.add_abi(session.owner, abi)
        return f"Added {abi.name}, with {plural(len(abi.functions), 'function')}."

    offered = {each.name: each for each in session.networks() if each.ledger == "evm"}
    usual, options = session.owner.store.settings.network, wording.networks(offered.values())
    chosen = usual if usual in offered else next(iter(offered), "")
    Form(
        session,
        work,
        title="Add a contract's ABI",
        text="Approval cards trust the names in it, so take it from the contract's makers.",
        fields=(
            Field("Network", text=chosen, options=options),
            Field("Contract address", placeholder="0x"),
            Field("Name", "What cards will call this contract."),
            Field("ABI file", "An ABI, or a compiler's artifact, as JSON.", browse="file"),
        ),
        action="Add ABI",
    ).open()


def remove_abi(session: Session, network: str, address: str) -> None:
    async def work(_answers: Answers) -> None:
        calls.remove_abi(session.owner, network, address)

    title, text = "Remove this ABI?", f"Cards will no longer read calls to {address} by it."
    Form(session, work, title=title, text=text, action="Remove ABI", tone="danger").open()


def collect(session: Session, agent_id: str, network: str) -> None:
    async def work(answers: Answers) -> str | None:
        answers.progress("Reading the side account")
        side = await calls.side_account(session.owner, agent_id, network, answers.texts[0].strip())
        if held := ", ".join(asset.show(units) for asset, units in side.holdings if units):
            text = "It moves from the side account to the agent's wallet, for a network fee."
            if not await form.confirm(Question(f"Collect {held}?", text, "Collect")):
                return None
        tx = await calls.collect(session.owner, side, answers.progress)
        return f"Collected, in transaction {tx}"

    form = Form(
        session,
        work,
        title="Collect from the side account",
        text="Contract calls are made from a side account, so that they cannot reach the wallet. "
        "What they leave or earn stays there until you collect it.",
        fields=(Field("Token (optional)", "A symbol or an address. Empty: all on your list."),),
        action="Look",
    )
    form.open()
