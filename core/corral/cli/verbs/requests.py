"""pending, history, approve, deny, cancel."""

import json
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from corral.cli import session, spend_text, triage
from corral.cli.terminal import Result, UsageError, Verbs, confirm, fields, note, progress
from corral.model.addresses import in_fours
from corral.model.errors import CorralError
from corral.model.spends import State
from corral.model.text import roughly
from corral.owner.context import Owner
from corral.owner.payees.book import Book
from corral.owner.records import Agent, Request

if TYPE_CHECKING:
    from corral.owner.cards import Card

_A_TABLE = 1000  # rows, unless more are asked for


def _shown(owner: Owner, requests: Sequence[Request]) -> list[dict[str, object]]:
    names = {agent.id: agent.name for agent in owner.store.agents()}
    networks, name_at = owner.store.networks(), cache(Book(owner).name_at)
    return [
        each.to_json(names[each.agent_id], networks.get(payment.network))
        | {"payee": name_at(payment.to, payment.tag) or None}
        for each in requests
        for payment in (each.reported.payment,)
    ]


async def _listed(owner: Owner, requests: Sequence[Request]) -> list[dict[str, object]]:
    """A payee's name takes a key to check it by. It is not worth asking for the passphrase."""
    named = Book(owner).mentions({each.reported.payment.to for each in requests})
    if named and not await owner.keys.find_device() and session.given_passphrase() is not None:
        await session.unlock(owner)
    return _shown(owner, requests)


async def _confirm(owner: Owner, agents: Sequence[Agent], *, live_only: bool = False) -> None:
    """Ask the ledger about what it has not decided yet. That is slow, so only if there is any."""
    watching = owner.store.watching()
    for agent in (each for each in agents if each.id in watching):
        watched = owner.store.watched(agent.id)
        if any(each.live if live_only else not each.entry for each in watched):
            from corral.owner import checking

            try:
                await checking.confirm(owner, agent)
            except CorralError as error:
                note(f"Not checked against the ledger: {error.message}")
                return


async def _pending(owner: Owner, args: Namespace) -> Result:
    agents = session.chosen(owner, args.agent)
    await session.catch_up(owner, agents)
    await _confirm(owner, agents, live_only=True)
    session.warn_unreachable(owner, agents)
    requests = owner.store.inbox(agents[0].id if args.agent else None)
    return triage.pending(owner, requests, await _listed(owner, requests), args.json)


async def _history(owner: Owner, args: Namespace) -> Result | int:
    if args.limit is not None and not 0 < args.limit < 2**31:
        raise UsageError("--limit takes a number above zero.")
    agents = session.chosen(owner, args.agent)
    await session.catch_up(owner, agents)
    await _confirm(owner, agents)
    session.warn_unreachable(owner, agents)
    agent_id = agents[0].id if args.agent else None
    if args.json and not args.limit:
        return await _whole_history(owner, agent_id)
    limit = args.limit or _A_TABLE
    requests = owner.store.history(agent_id, limit=limit + 1)
    if len(requests) > limit and not args.limit:
        note(f"These are the newest {limit:,}. --limit shows more, and --json all of them.")
    return spend_text.many(await _listed(owner, requests[:limit]), "No spends yet.")


async def _whole_history(owner: Owner, agent_id: str | None) -> int:
    """One JSON list, printed as it is read: it may be larger than memory."""
    opening = "["
    for page in owner.store.whole_history(agent_id):
        print(opening, json.dumps(await _listed(owner, page))[1:-1], sep="", end="")
        opening = ", "
    print("[]" if opening == "[" else "]", flush=True)
    return 0


async def _find(owner: Owner, args: Namespace) -> Request:
    """Only the request's own daemon is dialled, unless the id is new to this computer."""
    from corral.owner.approvals import find

    agents = session.chosen(owner, args.agent)
    agent_id = agents[0].id if args.agent else None
    with suppress(CorralError):
        agents = [owner.agent(find(owner, args.id, agent_id).agent_id)]
    await session.catch_up(owner, agents, dial=True)
    return find(owner, args.id, agent_id)


def _describe(card: "Card") -> str:
    spend, network = card.request.reported, card.network
    where = f"{network.label}{' (test network)' * network.testnet}" if network else "unknown"
    return fields(
        [
            ("Agent", f"{card.agent.name}, on {where}"),
            ("Asks to", card.headline),
            ("Amount", card.amount),
            ("Payee", card.payee_name),
            (card.to_label, card.to_label and " ".join(in_fours(card.payment.to)).strip()),
            ("Destination tag", None if card.payment.tag is None else str(card.payment.tag)),
            *card.rows,
            ("Why it asks", card.why),
            ("Fee at most", card.fee_cap),
            ("Balance after", card.balance_after or "not checked"),
            ("Simulation", card.foresight),
            *(
                (alert.severity.name.title(), f"{alert.text} {alert.compare}".strip())
                for alert in card.alerts
            ),
            ("It says (unverified)", spend.reason and f'"{spend.reason}"'),
            ("Expires in", roughly(spend.deadline - time.time())),
        ]
    )


async def _approve(owner: Owner, args: Namespace) -> Result:
    from corral.owner import approvals, cards, checking, simulating

    await session.unlock(owner)
    owner.keys.need_owner()  # a watcher is told before it is asked to confirm
    request = await _find(owner, args)
    if refusal := cards.undecidable(request):
        raise refusal
    await checking.current_view(owner, request.agent_id, request.reported.payment.network)
    card = cards.card(owner, request)
    if card.obstacle:
        raise card.obstacle
    card = cards.card(owner, request, simulation=await simulating.simulate(owner, card))
    if card.severe and args.yes and not args.despite_warnings:
        message = (
            f"{card.severe[0].text} Nothing was signed. Check it, then add --despite-warnings."
        )
        raise CorralError("needs_acknowledgement", message)
    despite = ", despite the severe warning" if card.severe else ""
    confirm(args, f"Approve {card.amount}{despite}?", _describe(card))
    request = await approvals.approve(
        owner, request, acknowledged=bool(card.severe), progress=progress
    )
    progress("Waiting for the ledger to confirm")
    request = await approvals.outcome(owner, request)
    given_up = request.live and request.reported.state in spend_text.REFUSED
    if given_up:
        note("The daemon gave up on it. Your approval stays live until you cancel it or it lapses.")
    return spend_text.one(_shown(owner, [request])[0], ok=False if given_up else None)


async def _deny(owner: Owner, args: Namespace) -> Result:
    from corral.owner import approvals

    if triage.is_many(args):
        return await triage.deny(owner, args, await _find(owner, args) if args.id else None)
    request = await approvals.deny(owner, await _find(owner, args), args.reason)
    return spend_text.one(_shown(owner, [request])[0], ok=request.state is State.DENIED)


async def _cancel(owner: Owner, args: Namespace) -> Result:
    from corral.owner import approvals

    await session.for_tightening(owner)
    request = await approvals.cancel(owner, await _find(owner, args), progress)
    return spend_text.one(_shown(owner, [request])[0], ok=not request.live)


def add(verbs: Verbs) -> None:
    run = session.with_owner
    verb = verbs.add("pending", run(_pending), "list the spends that wait", "corral pending --json")
    verb.add_argument("agent", metavar="AGENT", nargs="?", help="default: all")

    examples = "corral approve 3fa85f64", "corral approve 3fa85f64 --yes --json"
    approve = verbs.add("approve", run(_approve), "show a spend, and pay it", *examples)
    approve.add_argument(
        "--despite-warnings", action="store_true", help="with --yes: even after a severe warning"
    )
    example = 'corral deny 3fa85f64 --reason "Get a second quote"'
    many = "corral deny 3fa85f64 --duplicates", "corral deny --all --agent scout"
    deny = verbs.add("deny", run(_deny), "refuse a spend, or many", example, *many)
    triage.add_options(deny)
    deny.add_argument("--reason", default="", help="the agent can read it")
    summary = "take back an approval that has not been paid yet"
    cancel = verbs.add("cancel", run(_cancel), summary, "corral cancel 3fa85f64")
    for verb in (approve, deny, cancel):
        words = "its id, or at least six characters of it"
        verb.add_argument("id", metavar="ID", nargs="?" if verb is deny else None, help=words)
        verb.add_argument("--agent", help="whose it is, should two agents share an id")

    verb = verbs.add("history", run(_history), "list all spends", "corral history scout --limit 20")
    verb.add_argument("agent", metavar="AGENT", nargs="?", help="default: all")
    verb.add_argument(
        "--limit", type=int, metavar="N", help="the newest N; a table has 1,000 unless told"
    )
