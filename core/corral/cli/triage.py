"""Duplicates in `corral pending`, and `corral deny` of many."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from corral.cli import session, spend_text
from corral.cli.terminal import Result, UsageError, confirm, note
from corral.model.text import plural
from corral.owner.card_alerts import look_alikes
from corral.owner.context import Owner
from corral.owner.policy import triage
from corral.owner.records import Request


def pending(
    owner: Owner, requests: Sequence[Request], shown: Sequence[spend_text.Shown], as_json: bool
) -> Result:
    """People get a line for each group. Scripts get every request."""
    if as_json:
        return Result(shown, "")
    by_request = {id(request): each for request, each in zip(requests, shown, strict=True)}
    rows = []
    for first, *others in triage.grouped(requests):
        row = by_request[id(first)]
        rows.append({**row, "amount": f"{len(others) + 1} x {row['amount']}"} if others else row)
    text = spend_text.many(rows, "Nothing needs you.", deadlines=True).text
    if len(rows) < len(requests):
        text += "\n\nDuplicates share a line. Approving pays one; `corral deny ID --duplicates` "
        text += "denies them all."
    for payee in dict.fromkeys(each.reported.payment.to for each in requests):
        for alert in look_alikes(owner, payee, payee):
            text += f"\n\n! {alert.text} That one is {alert.compare}."
    return Result(shown, text)


def add_options(deny: ArgumentParser) -> None:
    deny.add_argument("--duplicates", action="store_true", help="with those just like it")
    deny.add_argument("--all", action="store_true", help="all that --agent waits for, with no ID")


def is_many(args: Namespace) -> bool:
    if bool(args.id) == args.all or (args.all and (args.duplicates or not args.agent)):
        raise UsageError("Give a request's ID, or else --all with --agent.")
    return bool(args.all or args.duplicates)


async def deny(owner: Owner, args: Namespace, like: Request | None) -> Result:
    agent = owner.agent(like.agent_id) if like else session.named(owner, args.agent)
    await session.catch_up(owner, [agent], dial=True)
    if requests := triage.waiting(owner, agent.id, like):
        confirm(args, f"Deny {plural(len(requests), 'request')} of {agent.name}?")
    denied, networks = await triage.deny_all(owner, requests, args.reason), owner.store.networks()
    if denied.failures and args.json:
        note(denied.summary)
    shown = [
        each.to_json(agent.name, networks.get(each.reported.payment.network))
        for each in denied.requests
    ]
    return Result(shown, denied.summary, ok=not denied.failures)
