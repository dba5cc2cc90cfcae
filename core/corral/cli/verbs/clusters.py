"""cluster list, show, watch, find, forget, found, fund, join, leave, claim and cancel."""

import time
from argparse import Namespace
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins

from corral.cli import session
from corral.cli.terminal import Result, Verbs, confirm, fields, progress, table
from corral.model.errors import CorralError
from corral.model.networks import XAH
from corral.model.text import roughly
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.model.clusters import Cluster, Member, Reading
    from corral.owner.xahau.cluster_actions import Done

_AMOUNTS = {"stake", "rate", "accrued", "claimed", "owed", "paying", "escrow", "refunding"}
_AMOUNTS |= {"balance"}


def _whole_units(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            name: XAH.plain(each) if name in _AMOUNTS else _whole_units(each)
            for name, each in value.items()
        }
    return [*map(_whole_units, value)] if isinstance(value, list | tuple) else value


def _json(cluster: "Cluster") -> dict[str, Any]:
    value: dict[str, Any] = _whole_units(to_builtins(cluster))
    del value["first_read"]
    reading = cluster.reading
    derived = {"unl": reading.unl, "can_fail": reading.can_fail} if reading else {}
    return (value.pop("reading") or {}) | derived | value


def _row(cluster: "Cluster") -> tuple[object, ...]:
    if not (reading := cluster.reading):
        return cluster.name, None, None, None, None, cluster.address, cluster.trouble
    seats = f"{len(reading.seated)}/{reading.terms.seats}"
    known = reading.terms.kind, reading.phase, seats, XAH.show(reading.escrow)
    return cluster.name, *known, cluster.address, cluster.trouble or reading.concern


def _member(member: "Member") -> tuple[object, ...]:
    node = member.node
    return (
        member.name or member.account,
        "leaving" if member.leaving else "seated" if member.seated else "no seat",
        member.checkpoint[:12] or None,
        member.standing,
        XAH.show(member.accrued),
        XAH.show(member.claimed) + (" (a payout failed)" if member.payout_failed else ""),
        *((node.vote, node.ledger, len(node.peers) or None) if node else (None,) * 3),
    )


def _facts(cluster: "Cluster", reading: "Reading") -> list[tuple[str, object]]:
    terms, due, spare = reading.terms, cluster.rotation_at, reading.can_fail
    return [
        ("Kind", terms.kind),
        ("Phase", reading.phase),
        ("Seats", f"{len(reading.seated)} of {terms.seats}"),
        ("Stake", XAH.show(terms.stake)),
        ("Pay", (terms.rate and f"{XAH.show(terms.rate)} a seat and moment") or None),
        ("Moment", f"{reading.moment + 1} of {terms.moments}" if due and terms.moments else None),
        ("Next rotation", due and f"in about {roughly(due - time.time())}"),
        ("Majority", reading.majority),
        ("Escrow", XAH.show(reading.escrow)),
        ("Accrued", XAH.show(reading.accrued)),
        ("Claimed", XAH.show(reading.claimed)),
        ("Nodes that can fail", None if spare is None else spare if spare >= 0 else "none: halted"),
        *(("" if at else "UNL", key) for at, key in enumerate(reading.unl)),
        ("Warning", reading.concern),
    ]


def _shown(cluster: "Cluster") -> Result:
    reading = cluster.reading
    head = [("Cluster", cluster.name), ("Address", cluster.address), ("Network", cluster.network)]
    stale = cluster.trouble and f"{cluster.trouble} This is as last read."
    parts = [fields([*head, *(_facts(cluster, reading) if reading else []), ("Trouble", stale)])]
    headings = [
        "MEMBER",
        "SEAT",
        "CHECKPOINT",
        "STANDING",
        "ACCRUED>",
        "CLAIMED>",
        "NODE",
        "LEDGER>",
        "PEERS>",
    ]
    parts.append(table(headings, map(_member, reading.members if reading else ()), "No members."))
    runs = [(m.name, m.run.text) for m in (reading.members if reading else ()) if m.run]
    parts.append(table(["AGENT", "CONTRACT"], runs))
    alerts = [(f"{roughly(time.time() - each.time)} ago", each.text) for each in cluster.alerts]
    parts.append(table(["WHEN", "ALERT"], alerts[-5:]))
    return Result(_json(cluster), "\n\n".join(filter(None, parts)), ok=not cluster.trouble)


def _done(done: "Done") -> Result:
    value = _json(done.cluster) | {"summary": done.summary, "finished": done.finished}
    return Result(value, done.summary)


def _named(owner: Owner, args: Namespace) -> "Cluster":
    from corral.owner.xahau import clusters

    return clusters.named(owner, args.cluster)


def _listing(found: list["Cluster"], empty: str) -> Result:
    headings = ["CLUSTER", "KIND", "PHASE", "SEATS>", "ESCROW>", "ADDRESS", "NOTE"]
    return Result([*map(_json, found)], table(headings, map(_row, found), empty))


async def _list(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.xahau import cluster_watching, clusters

    found = await cluster_watching.refresh(owner, *clusters.listed(owner))
    empty = (
        "No clusters yet. Start one with `corral cluster found`, or `corral cluster watch` one. "
        "`corral cluster find` brings back those that you founded on another computer."
    )
    return _listing(found, empty)


async def _find(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import accounts, cluster_founding

    network = accounts.network_named(owner, args.network)
    await session.unlock(owner)
    empty = f"These words have no other clusters on {network.label}. Try another --network."
    return _listing(await cluster_founding.find(owner, network.name), empty)


async def _show(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import cluster_watching

    cluster = _named(owner, args)
    if cluster.reading and any(member.agent_id for member in cluster.reading.members):
        with suppress(CorralError):  # all but what their daemons say is public
            await session.device(owner)
    [cluster] = await cluster_watching.refresh(owner, cluster)
    return _shown(cluster)


async def _watch(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import cluster_watching

    return _shown(await cluster_watching.watch(owner, args.address, args.network, args.name))


async def _forget(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import clusters

    cluster = _named(owner, args)
    confirm(args, f"Stop following {cluster.name}? Its address is {cluster.address}.")
    clusters.forget(owner, cluster)
    return Result(_json(cluster), f"No longer following {cluster.name} ({cluster.address}).")


async def _found(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import cluster_founding as founding

    names = ["kind", "seats", "moment", "stake", "rate", "moments", "threshold", "contract"]
    typed = founding.Typed(**{name: value for name in names if (value := vars(args)[name])})
    await session.unlock(owner)
    plan = await founding.plan(owner, args.name, typed, args.network)
    confirm(args, "Found it?", plan.summary)
    return _done(await founding.found(owner, plan, progress))


async def _fund(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import cluster_actions

    cluster, drops = _named(owner, args), XAH.parse(args.amount)
    await session.unlock(owner)
    confirm(args, f"Put {XAH.show(drops)} of yours in the escrow of {cluster.name}?")
    return _done(await cluster_actions.fund(owner, cluster, drops))


async def _join(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import cluster_actions

    cluster, agent = _named(owner, args), session.named(owner, args.agent)
    await session.unlock(owner)
    lending = "" if args.node_key.strip() else f" {cluster_actions.LENDING}"
    terms = cluster_actions.join_terms(cluster) + lending
    confirm(args, f"Have {agent.name} stake for a seat?", terms)
    return _done(await cluster_actions.join(owner, cluster, agent.id, args.node_key, args.endpoint))


async def _leave(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import cluster_actions

    cluster, agent = _named(owner, args), session.named(owner, args.agent)
    await session.unlock(owner)
    confirm(args, f"Have {agent.name} leave {cluster.name}? It earns nothing for this moment.")
    return _done(await cluster_actions.leave(owner, cluster, agent.id))


async def _claim(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import cluster_actions

    cluster, agent = _named(owner, args), args.agent and session.named(owner, args.agent)
    await session.unlock(owner)
    if agent:
        return _done(await cluster_actions.claim(owner, cluster, agent.id))
    return _done(await cluster_actions.wind_up(owner, cluster, progress))


async def _cancel(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import cluster_actions

    cluster = _named(owner, args)
    await session.unlock(owner)
    confirm(args, f"End {cluster.name} for good? Members are paid out, and you get the rest.")
    return _done(await cluster_actions.cancel(owner, cluster, progress))


def add(verbs: Verbs) -> None:
    run = session.with_owner
    group = verbs.group("cluster", "found, join and follow HotPocket clusters on Xahau")

    def about_one(name: str, handler: Any, summary: str, *examples: str) -> Any:
        lines = (f"corral cluster {name} {example}" for example in examples)
        verb = group.add(name, run(handler), summary, *lines)
        verb.add_argument("cluster", metavar="CLUSTER", help="its name or address")
        return verb

    group.add("list", run(_list), "list the clusters that you follow", "corral cluster list")
    about_one("show", _show, "show a cluster's members, money and nodes", "survey")
    example = "corral cluster watch ADDRESS --name archive"
    verb = group.add("watch", run(_watch), "follow any cluster by its address", example)
    verb.add_argument("address", metavar="ADDRESS")
    verb.add_argument("--name", help="what to call it")
    verb.add_argument("--network", help="a Xahau network")
    summary = "follow again the clusters that your words founded"
    verb = group.add("find", run(_find), summary, "corral cluster find --network xahau")
    verb.add_argument("--network", help="a Xahau network")
    about_one("forget", _forget, "stop following a cluster", "archive")
    verb = group.add(
        "found",
        run(_found),
        "found a cluster, and fund it if it is a commission",
        "corral cluster found survey --seats 3 --rate 2 --moments 24",
        "corral cluster found archive --kind persistence --seats 5 --moment 30m",
    )
    verb.add_argument("name", metavar="NAME")
    verb.add_argument("--kind", help="commission (the default) or persistence")
    verb.add_argument("--seats", required=True, help="1 to 32")
    verb.add_argument("--rate", metavar="XAH", help="a commission's pay for one seat and moment")
    verb.add_argument("--moments", help="how many moments a commission lasts")
    verb.add_argument("--moment", metavar="TIME", help="how long a moment is (default 1h)")
    verb.add_argument("--stake", metavar="XAH", help="each member's deposit (default 1)")
    verb.add_argument("--threshold", metavar="PERCENT", help="the nodes' own (default 80)")
    verb.add_argument("--contract", metavar="HASH", help="of the program that members are to run")
    verb.add_argument("--network", help="a Xahau network")
    verb = about_one("fund", _fund, "add to the escrow of a cluster of yours", "survey 20")
    verb.add_argument("amount", metavar="XAH")
    example = "survey scout --node-key KEY --endpoint node.example:8081"
    verb = about_one("join", _join, "have an agent stake for a seat, within its limits", example)
    verb.add_argument("agent", metavar="AGENT")
    verb.add_argument(
        "--node-key", default="", help="its node's public key; default: its Evernode's"
    )
    verb.add_argument("--endpoint", default="", metavar="HOST:PORT", help="that node's user port")
    verb = about_one("leave", _leave, "have an agent leave, with its stake", "survey scout")
    verb.add_argument("agent", metavar="AGENT")
    summary = "claim an agent's earnings, or what is left of an ended cluster of yours"
    verb = about_one("claim", _claim, summary, "survey scout", "survey")
    verb.add_argument("agent", metavar="AGENT", nargs="?")
    about_one("cancel", _cancel, "end a cluster of yours and pay everyone out", "survey")
