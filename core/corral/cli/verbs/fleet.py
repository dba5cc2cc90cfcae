"""fleet, queue."""

from argparse import Namespace
from collections.abc import Sequence
from textwrap import indent
from typing import TYPE_CHECKING

from corral.cli import selecting, session
from corral.cli.terminal import (
    Result,
    UsageError,
    Verbs,
    confirm,
    interactive,
    note,
    progress,
    table,
)
from corral.cli.verbs.deploy import opened_host
from corral.model.errors import CorralError
from corral.model.tags import folded
from corral.model.text import plural, some
from corral.owner.context import Owner
from corral.owner.records import Agent

if TYPE_CHECKING:
    from corral.owner.bulk.plans import Plan
    from corral.owner.bulk.running import Outcome
    from corral.owner.bulk.steps import Reach

_KINDS = "freeze", "unfreeze", "limits", "upgrade", "tags"
_EMPTY = "Nothing is queued."


def _reach(owner: Owner, args: Namespace) -> "Reach":
    args.host_key = None  # one fingerprint cannot speak for many hosts
    return lambda place: opened_host(owner, args, place.host, place.python)


def _review(plan: "Plan") -> str:
    def heading(names: list[str], mark: str) -> str:
        return (
            f"{some(names)}{mark}:"
            if len(names) == 1
            else f"{len(names)} agents{mark}: {some(names)}"
        )

    groups = (
        heading(each.names, " (left out)" * each.skipped + " (loosens)" * each.loosens)
        + f"\n{indent(each.effect, '  ')}"
        for each in plan.groups
    )
    return "\n\n".join([*groups, plan.about])


def _result(outcomes: Sequence["Outcome"], **more: object) -> Result:
    from corral.owner.bulk.running import tally

    rest = [each for each in outcomes if each.state != "done"]
    text = tally(outcomes, len(outcomes))
    if rest:
        text += f"\n\n{table(['AGENT', 'RESULT', 'WHY'], rest)}"
    if any(each.state == "queued" for each in rest):
        text += "\n\nAn open window keeps trying the queue; so does `corral queue run`, once."
    value = {
        "acknowledged": len(outcomes) - len(rest),
        "of": len(outcomes),
        "agents": [each._asdict() for each in outcomes],
    }
    return Result(value | more, text, ok=all(each.state != "failed" for each in rest))


async def _apply(owner: Owner, args: Namespace, plan: "Plan") -> Result:
    from corral.owner.bulk import running

    if not args.yes and not interactive() and not args.json:
        note(f"{_review(plan)}\n")  # so that leaving out --yes is a dry run
    confirm(args, plan.question, _review(plan))
    so_far: list[Outcome] = []

    def heard(outcome: "Outcome") -> None:
        so_far.append(outcome)
        if len(so_far) % 10 == 0:
            progress(f"{len(so_far)} of {len(plan.agents)}")

    outcomes = await running.apply(owner, plan, heard, _reach(owner, args))
    skipped = (each for each in plan.groups if each.skipped)
    left_out = [{"name": name, "why": each.effect} for each in skipped for name in each.names]
    return _result(outcomes, left_out=left_out)


async def _unlocked_targets(owner: Owner, args: Namespace) -> list[Agent]:
    agents = await selecting.targets(owner, args)
    await session.unlock(owner)
    return agents


async def _freeze(owner: Owner, args: Namespace) -> Result:
    from corral.owner.bulk import plans

    agents = await selecting.targets(owner, args)
    await session.for_tightening(owner)
    return await _apply(owner, args, plans.freeze(agents))


async def _unfreeze(owner: Owner, args: Namespace) -> Result:
    from corral.owner.bulk import plans

    agents = await selecting.brought_up_to_date(owner, await _unlocked_targets(owner, args))
    return await _apply(owner, args, plans.unfreeze(agents))


async def _limits(owner: Owner, args: Namespace) -> Result:
    from corral.owner.bulk import plans
    from corral.owner.policy import templates

    if args.template is not None and args.period:
        raise UsageError("A template has its own periods. Leave --period out.")
    if args.limit:
        symbol, payment, total = args.limit
        template = plans.one_limit(owner, symbol, payment, total, args.period or "1d")
    else:
        template = templates.find(owner, args.template)
    agents = await _unlocked_targets(owner, args)
    return await _apply(owner, args, await plans.limits(owner, agents, template, args.network))


async def _upgrade(owner: Owner, args: Namespace) -> Result:
    from corral.owner.bulk import plans

    return await _apply(owner, args, plans.upgrade(await _unlocked_targets(owner, args)))


async def save_tags(owner: Owner, args: Namespace) -> Result:
    from corral.owner.bulk import plans

    return await _apply(owner, args, plans.save_tags(await _unlocked_targets(owner, args)))


async def _queue(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.bulk import queue

    entries = queue.entries(owner, owner.store.agents())
    value = [
        {
            "name": each.agent.name,
            "kind": each.kind,
            "state": "failed" if each.failed else "queued",
            "needs_unlock": each.kind != "freeze" and not each.failed,
            "message": each.trouble or None,
        }
        for each in entries
    ]
    rows = ((e["name"], e["kind"], e["state"], e["message"]) for e in value)
    after = (
        "\n\nAn open window keeps trying these: a freeze even while locked, the rest after an "
        "unlock. `corral queue run` tries now."
    )
    text = table(["AGENT", "CHANGE", "STATE", "LAST MET"], rows, _EMPTY)
    return Result(value, text + after * any(not each.failed for each in entries))


async def _run(owner: Owner, args: Namespace) -> Result:
    from corral.owner.bulk import queue, running

    agents = owner.store.agents()
    if not (kinds := {each.kind for each in queue.entries(owner, agents) if not each.failed}):
        return Result(_result([]).value, _EMPTY)
    await (session.for_tightening if kinds == {"freeze"} else session.unlock)(owner)
    if outcomes := await running.resume(owner, agents, now=True, reach=_reach(owner, args)):
        return _result(outcomes)
    return Result(_result([]).value, "Another Corral on this computer is working on the queue.")


async def _cancel(owner: Owner, args: Namespace) -> Result:
    from corral.owner.bulk import queue

    entries = queue.entries(owner, await _unlocked_targets(owner, args))
    chosen = [each for each in entries if each.cancellable and args.kind in (None, each.kind)]
    if not chosen:
        raise CorralError(
            "nothing_to_do", "Nothing of theirs can be cancelled: see `corral queue list`."
        )
    listed = table(["AGENT", "CHANGE"], ((each.agent.name, each.kind) for each in chosen))
    confirm(args, f"Cancel {plural(len(chosen), 'queued change')}?", listed)
    queue.cancel(owner, chosen)
    return Result(
        [{"name": each.agent.name, "kind": each.kind} for each in chosen],
        f"Cancelled {plural(len(chosen), 'change')}. {queue.ALREADY_SENT}",
    )


def add(verbs: Verbs) -> None:
    run = session.with_owner
    fleet = verbs.group("fleet", "change many agents at once: limits, freezes and upgrades")
    for name, handler, summary in (
        ("freeze", _freeze, "stop these agents from spending"),
        ("unfreeze", _unfreeze, "let these agents spend again"),
        ("upgrade", _upgrade, "run this version of Corral on these agents' hosts"),
    ):
        examples = f"corral fleet {name} --tag research", f"corral fleet {name} scout scribe"
        selecting.add_targets(fleet.add(name, run(handler), summary, *examples))
    examples = (
        "corral fleet limits --tag research --limit USDC 20 100",
        "corral fleet limits --all --template careful --network base",
    )
    verb = fleet.add("limits", run(_limits), "give these agents a limit or a template", *examples)
    selecting.add_targets(verb)
    what = verb.add_mutually_exclusive_group(required=True)
    what.add_argument("--limit", nargs=3, metavar=("ASSET", "A_PAYMENT", "A_PERIOD"))
    what.add_argument("--template", metavar="NAME")
    verb.add_argument("--period", metavar="TIME", help="for --limit; default: 1d")
    verb.add_argument("--network", help="default: each on which an agent has a wallet")

    queue = verbs.group("queue", "see, run or cancel the changes that wait for an agent")
    queue.add("list", run(_queue), "list what waits, and why", "corral queue list")
    queue.add("run", run(_run), "try all of it now", "corral queue run")
    examples = "corral queue cancel scout", "corral queue cancel --all --kind upgrade"
    verb = queue.add("cancel", run(_cancel), "stop trying, and clear what failed", *examples)
    selecting.add_targets(verb)
    verb.add_argument("--kind", type=folded, choices=_KINDS, help="default: each")
