"""status, pair, rename, forget, discover, freeze, unfreeze."""

import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from corral.cli import selecting, session
from corral.cli.terminal import (
    Result,
    UsageError,
    Verbs,
    ask,
    confirm,
    interactive,
    progress,
    table,
)
from corral.model.text import plural, roughly
from corral.owner.context import Owner
from corral.owner.overview import finding
from corral.owner.records import Agent, Wallet


def wallet_json(owner: Owner, wallet: Wallet) -> dict[str, Any]:
    holdings = wallet.view.holdings if wallet.view else {}
    assets = [asset for asset in owner.network(wallet.network).assets if asset.id in holdings]
    return {
        "network": wallet.network,
        "address": wallet.address,
        "frozen": wallet.view.frozen if wallet.view else None,
        "checked": int(wallet.checked) or None,
        "holdings": [holdings[asset.id].to_json(asset) for asset in assets],
    }


def statuses(owner: Owner, agents: Sequence[Agent]) -> list[dict[str, Any]]:
    waiting = owner.store.waiting_by_agent(time.time())
    return [
        {
            "name": agent.name,
            "state": agent.state.value,
            "life": agent.life.value,
            "known_by": agent.evidence,
            "recoverable": agent.recoverable,
            "home": agent.info.home,
            "workspace": agent.info.workspace,
            "signer": agent.info.signer,
            "id": agent.id,
            "tags": list(agent.tags),
            "version": agent.info.version,
            "reachable": agent.link.up,
            "last_seen": int(time.time() if agent.link.up else agent.link.seen) or None,
            "problem": agent.link.message or None,
            "frozen": agent.frozen,
            "freeze_queued": agent.freeze_queued,
            "pending": waiting.get(agent.id, 0),
            "wallet": agent.wallets[0].address if agent.wallets else None,
            "wallets": [wallet_json(owner, wallet) for wallet in agent.wallets],
        }
        for agent in agents
    ]


def _listing(owner: Owner, agents: Sequence[Agent], empty: str) -> Result:
    rows, now = statuses(owner, agents), time.time()
    any_tags = any(agent.tags for agent in agents)
    text = table(
        ["AGENT", "STATE", "WAITING>", "NETWORK", "WALLET", "LAST HEARD", "TAGS" * any_tags],
        (
            (
                row["name"],
                row["state"] + " (freeze queued)" * row["freeze_queued"],
                row["pending"],
                ", ".join(wallet["network"] for wallet in row["wallets"]) or None,
                row["wallet"],
                "now"
                if row["reachable"]
                else row["last_seen"] and f"{roughly(now - row['last_seen'])} ago",
                ", ".join(row["tags"]),
            )
            for row in rows
        ),
        empty,
    )
    problems = [
        f"\n{row['name']}: {row['known_by']} "
        + ("`corral recover` brings it back." if row["recoverable"] else row["problem"])
        for row in rows
        if row["problem"]
    ]
    return Result(rows, text + "\n" * bool(problems) + "".join(problems[:5]))


async def _status(owner: Owner, args: Namespace) -> Result:
    wanted = selecting.given(args)

    def listed(test: finding.Filter) -> list[Agent]:
        return [*filter(test.admits, session.chosen(owner, args.agent))]

    in_any_state = wanted._replace(state="")  # a state is known only once they have been called
    await session.catch_up(owner, listed(in_any_state))
    silent = [agent for agent in listed(in_any_state) if not agent.link.up]
    if silent and not owner.store.watched_elsewhere:  # only then is the ledger worth the wait
        from corral.owner.recovery import pulse as recovery_pulse

        await recovery_pulse.check(owner, silent, 5)
    empty = (
        "No agents yet. Add one with `corral deploy` or `corral pair`, find those that your words "
        "own with `corral discover`, or see `corral demo`."
    )
    agents = sorted(listed(wanted), key=finding.SORTS[args.sort])
    return _listing(owner, agents, selecting.NO_MATCH if any(wanted) else empty)


async def _pair(owner: Owner, args: Namespace) -> Result:
    from corral.owner import fleet

    await session.unlock(owner)
    code = ask("Pairing code: ") if interactive() else sys.stdin.read(4096)
    progress("Pairing")
    agent = await fleet.pair(owner, code, args.name)
    step = "" if agent.wallets else " Next, give it a wallet: `corral wallet create --help`."
    return Result(statuses(owner, [agent])[0], f"Paired {agent.name}.{step}")


async def _rename(owner: Owner, args: Namespace) -> Result:
    from corral.owner import fleet

    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    renamed = await fleet.rename(owner, agent.id, args.name)
    return Result(statuses(owner, [renamed])[0], f"{agent.name} is now {renamed.name}.")


async def _forget(owner: Owner, args: Namespace) -> Result:
    from corral.owner import fleet

    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    confirm(args, f"Remove {agent.name} and its history from this computer?")
    await fleet.forget(owner, agent.id)
    return Result({"name": agent.name}, f"Removed {agent.name}. Its daemon was left running.")


async def _discover(owner: Owner, args: Namespace) -> Result:
    from corral.owner import fleet

    network = owner.network(args.network or owner.store.settings.network)
    await session.unlock(owner)
    agents = await fleet.discover(owner, network.name, progress)
    await owner.links.visit(agents, 3)
    empty = f"These words have no other wallets on {network.label}. Try another --network."
    return _listing(owner, [owner.agent(agent.id) for agent in agents], empty)


def _one_or_all(owner: Owner, args: Namespace) -> list[Agent]:
    if args.all == (args.agent is not None):
        raise UsageError("Name one agent, or give --all.")
    return session.chosen(owner, args.agent)


async def _freeze(owner: Owner, args: Namespace) -> Result:
    from corral.owner import freezing

    agents = _one_or_all(owner, args)
    await session.for_tightening(owner)
    results = await freezing.freeze(owner, agents, progress)
    rows = [
        {
            "name": each.agent.name,
            "frozen": each.ledger,
            "known_by": "ledger" if each.ledger else "daemon" if each.daemon else None,
            "daemon_acknowledged": each.daemon,
            "queued": not each.ledger,
            "message": each.summary,
        }
        for each in results
    ]
    lines = [(row["name"], row["message"]) for row in rows]
    return Result(rows, table(["AGENT", "RESULT"], lines, "You have no agents."))


async def _unfreeze(owner: Owner, args: Namespace) -> Result:
    from corral.owner import freezing

    agents = _one_or_all(owner, args)
    await session.unlock(owner)
    who = plural(len(agents), "agent") if args.all else agents[0].name
    confirm(args, f"Let {who} spend again?")
    await freezing.unfreeze(owner, agents, progress)
    return _listing(owner, session.chosen(owner, args.agent), "You have no agents.")


def add(verbs: Verbs) -> None:
    run = session.with_owner
    examples = "corral status --json", "corral status --tag research --sort budget"
    verb = verbs.add("status", run(_status), "list your agents", *examples)
    verb.add_argument("agent", metavar="AGENT", nargs="?", help="default: all")
    selecting.add_filters(verb)
    selecting.add_sort(verb, finding.SORTS)

    for name, handler, summary in (
        ("freeze", _freeze, "stop all spending, even with the daemon gone"),
        ("unfreeze", _unfreeze, "let an agent spend again"),
    ):
        verb = verbs.add(
            name, run(handler), summary, f"corral {name} scout", f"corral {name} --all"
        )
        verb.add_argument("agent", metavar="AGENT", nargs="?")
        verb.add_argument("--all", action="store_true", help="every agent")

    summary = "add an agent by its daemon's code, which is asked for or piped in"
    examples = "corral pair scout", "ssh host corral-agent pair | corral pair scout"
    verb = verbs.add("pair", run(_pair), summary, *examples)
    verb.add_argument("name", metavar="NAME", help="what you will call the agent")

    verb = verbs.add("rename", run(_rename), "rename an agent", "corral rename scout ranger")
    verb.add_argument("agent", metavar="AGENT")
    verb.add_argument("name", metavar="NAME")

    summary = "remove an emptied or frozen agent from this computer"
    verb = verbs.add("forget", run(_forget), summary, "corral forget scout")
    verb.add_argument("agent", metavar="AGENT")

    summary = "find your agents again from your 24 words"
    verb = verbs.add("discover", run(_discover), summary, "corral discover --network base")
    verb.add_argument("--network", help="default: the one in `corral settings`")
