"""The options that pick agents out of the fleet."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from corral.cli import session
from corral.cli.terminal import UsageError
from corral.model.errors import CorralError
from corral.model.tags import folded, parse_tags
from corral.owner.context import Owner
from corral.owner.overview.finding import Filter
from corral.owner.records import Agent, AgentState

NO_MATCH = "No agent matches. `corral status` lists them all, and `corral tag list` their tags."


def add_filters(verb: ArgumentParser) -> None:
    verb.add_argument("--tag", action="append", default=[], help="only those with this tag")
    verb.add_argument("--search", metavar="WORDS", help="in a name, tag, network or address")
    verb.add_argument("--state", type=folded, choices=[state.value for state in AgentState])


def add_sort(verb: ArgumentParser, orders: Iterable[str]) -> None:
    about = "all but `name` put first what most needs a look"
    verb.add_argument("--sort", type=folded, choices=[*orders], default="name", help=about)


def add_targets(verb: ArgumentParser) -> None:
    """For a verb that changes agents, and so never means all of them unless it says so."""
    verb.add_argument("agents", metavar="AGENT", nargs="*")
    verb.add_argument("--all", action="store_true", help="every agent")
    add_filters(verb)


def given(args: Namespace) -> Filter:
    """An empty value, as from an unset variable in a script, must not come to mean everyone."""
    wanted = Filter.of(args.search or "", parse_tags(",".join(args.tag)), args.state or "")
    if not all(map(parse_tags, args.tag)) or (args.search is not None and not wanted.words):
        raise UsageError("--tag and --search cannot be empty.")
    return wanted


async def targets(owner: Owner, args: Namespace) -> list[Agent]:
    wanted = given(args)
    if args.all == bool(args.agents or any(wanted)):
        raise UsageError("Name agents or give --tag, --search or --state; or else give --all.")
    named = {agent.id: agent for agent in (session.named(owner, text) for text in args.agents)}
    agents = [*filter(wanted._replace(state="").admits, named.values() or owner.store.agents())]
    if wanted.state:
        agents = await brought_up_to_date(owner, agents)
    if found := [*filter(wanted.admits, agents)]:
        return found
    raise CorralError("no_agents", NO_MATCH)


async def brought_up_to_date(owner: Owner, agents: list[Agent]) -> list[Agent]:
    """From their daemons and their ledgers, unless an open window is seeing to that."""
    await session.catch_up(owner, agents)
    if agents and not owner.store.watched_elsewhere:
        from contextlib import suppress

        from corral.owner import checking

        with suppress(CorralError):  # each wallet keeps its own trouble
            await checking.refresh(owner, agents)
            for agent in agents:
                await checking.confirm(owner, agent)
    ids = {agent.id for agent in agents}
    return [agent for agent in owner.store.agents() if agent.id in ids]
