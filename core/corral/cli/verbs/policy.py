"""template, replay, raise, brakes, ceiling."""

from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from corral.cli import session
from corral.cli.terminal import Result, UsageError, Verbs, confirm, fields, progress, table
from corral.model.amounts import Asset
from corral.model.brakes import Brake, Brakes, Rule
from corral.model.limits import Holding, Limit
from corral.model.networks import LEZ, Network
from corral.model.text import format_duration, plural
from corral.owner.context import Owner
from corral.owner.records import Agent

if TYPE_CHECKING:
    from corral.owner.policy.applying import Plan
    from corral.owner.policy.templates import Template


def _brakes_json(brakes: Brakes) -> dict[str, object]:
    return {
        brake.value: {"most": rule.most, "within": rule.within} if rule.most else None
        for brake, rule in brakes.rules.items()
    }


def _template_json(template: "Template") -> dict[str, object]:
    from msgspec import to_builtins

    brakes = template.brakes and _brakes_json(template.brakes)
    return {**to_builtins(template), "brakes": brakes, "built_in": template.built_in}


def _described(template: "Template") -> str:
    return "\n  ".join([template.name + " (built in)" * template.built_in, *template.lines])


async def _templates(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.policy import templates

    found = templates.everything(owner)
    return Result([_template_json(each) for each in found], "\n\n".join(map(_described, found)))


async def _save(owner: Owner, args: Namespace) -> Result:
    from corral.owner.policy import templates

    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    await session.catch_up(owner, [agent])
    template = await templates.of_agent(owner, agent, args.name)
    if old := templates.named(owner, template.name):
        confirm(args, f"Before: {_described(old)}\nAfter: {_described(template)}\n\nReplace it?")
    templates.save(owner, template.name, template)
    return Result(_template_json(template), f"Saved {_described(template)}")


async def _remove(owner: Owner, args: Namespace) -> Result:
    from corral.owner.policy import templates

    template = templates.find(owner, args.name)
    await session.unlock(owner)
    if not template.built_in:
        confirm(args, f"Remove the template {template.name}?", _described(template))
    templates.save(owner, template.name, None)
    return Result(_template_json(template), "Removed. Agents keep the limits that it gave them.")


async def _diff(owner: Owner, plans: Sequence["Plan"]) -> str:
    from corral.owner.policy import replaying

    rows = [(plan.agent.name, *line) for plan in plans for line in plan.lines]
    parts = [table(["AGENT", "WHAT", "BEFORE", "AFTER"], rows, "Nothing changes.")]
    parts += [f"{plan.agent.name}: {plan.error.message}" for plan in plans if plan.error]
    for each in plans[0].limits if len(plans) == 1 else ():
        where = plans[0].agent.id, each.network.name, each.asset
        if (replay := await replaying.under(owner, *where, each.limit)).verdicts:
            parts.append(f"{replay.summary} {replay.warning}".strip())
    return "\n\n".join(parts)


async def limit_diff(owner: Owner, agent: Agent, network: Network, asset: Asset, new: Limit) -> str:
    """For `corral limits`, once it has read the wallet."""
    from corral.owner.policy.applying import LimitChange, Plan

    view = owner.wallet(agent.id, network.name).view
    assert view
    change = LimitChange(network, asset, view.holdings[asset.id], new)
    return await _diff(owner, [Plan(agent, (change,))])


async def _change(
    owner: Owner, args: Namespace, agents: list[Agent], template: "Template"
) -> Result:
    from corral.owner.policy import applying

    plans = await applying.plan(owner, agents, template, getattr(args, "network", None))
    diff, changing = await _diff(owner, plans), [plan for plan in plans if plan.lines]
    shown: list[dict[str, object]] = [
        {
            "agent": plan.agent.name,
            "changes": [line._asdict() for line in plan.lines],
            "applied": False,
            "queued": False,
            "error": plan.error and plan.error.to_json(),
        }
        for plan in plans
    ]
    if args.dry_run or not changing:
        return Result(shown, diff, ok=not any(plan.error for plan in plans))
    await session.unlock(owner)
    who = changing[0].agent.name if len(changing) == 1 else plural(len(changing), "agent")
    looser = "This is looser than before. " * any(plan.looser for plan in plans)
    confirm(args, f"{diff}\n\n{looser}Change {who}?")
    results = await applying.apply(owner, plans, progress)
    for row, each in zip(shown, results, strict=True):
        error = each.error and each.error.to_json()
        row |= {"applied": each.changed and not error, "queued": each.queued, "error": error}
    text = f"{diff}\n\n" * args.yes + fields((each.agent.name, each.summary) for each in results)
    return Result(shown, text, ok=not any(each.error for each in results))


async def _apply(owner: Owner, args: Namespace) -> Result:
    from corral.owner.policy import templates

    template = templates.find(owner, args.name)
    agents = {(agent := session.named(owner, name)).id: agent for name in args.agents}
    await session.catch_up(owner, list(agents.values()))
    return await _change(owner, args, list(agents.values()), template)


async def _brakes(owner: Owner, args: Namespace) -> Result:
    from corral.owner.policy import brake_book, brakes
    from corral.owner.policy.templates import Template

    typed = {brake: Rule.parse(text) for brake in Brake if (text := vars(args)[brake]) is not None}
    await session.device(owner)
    await session.catch_up(owner, [session.named(owner, args.agent)])
    agent = session.named(owner, args.agent)
    kept = brakes.of(owner, agent)
    if typed:
        wanted = Brakes(*(kept.rules | typed).values())
        return await _change(owner, args, [agent], Template("", brakes=wanted))
    alarm, queued = brakes.tripped(owner, agent), brake_book.undelivered(owner.store, agent)
    tripped = alarm and f"{alarm.title}. {alarm.text}"
    rows = [(brake.label, brake.describe(rule)) for brake, rule in kept.rules.items()]
    text = fields([*rows, ("Tripped", tripped), ("Queued", brakes.UNDELIVERED * queued)])
    shown = {"agent": agent.name, **_brakes_json(kept), "tripped": tripped, "queued": queued}
    return Result(shown, text)


async def _holding(owner: Owner, args: Namespace) -> tuple[Agent, str, Asset, Holding]:
    from corral.owner import checking

    agent = session.named(owner, args.agent)
    network = owner.network(owner.wallet(agent.id, args.network, args.asset).network)
    asset = network.asset(args.asset)
    if network.ledger == LEZ:  # it is read from its daemon
        await session.device(owner)
    view = await checking.current_view(owner, agent.id, network.name)
    return agent, network.name, asset, view.holdings[asset.id]


def _amounts(args: Namespace, asset: Asset, usual: Limit) -> tuple[str, str]:
    return (
        asset.plain(usual.per_payment) if args.per_payment is None else args.per_payment,
        asset.plain(usual.per_period) if args.per_period is None else args.per_period,
    )


async def _replay(owner: Owner, args: Namespace) -> Result:
    from corral.owner.policy import replaying, templates

    agent, network, asset, holding = await _holding(owner, args)
    base = args.template and templates.find(owner, args.template).limit(asset)
    base = base or holding.usual
    period = format_duration(base.period) if args.period is None else args.period
    limit = Limit.parse(asset, *_amounts(args, asset, base), period)
    await session.catch_up(owner, [agent])
    replay = await replaying.under(owner, agent.id, network, asset, limit)
    spends = [
        {"id": past.id, "amount": asset.plain(past.amount), "to": past.to, "state": past.state}
        | {"created": past.time, "asked": bool(past.cause), "would_ask": cause}
        for past, cause in replay.verdicts
    ]
    rows = [
        (past.id[:8], asset.show(past.amount), past.to, past.state, "ask" if cause else "pay")
        for past, cause in replay.verdicts
        if bool(cause) != bool(past.cause)
    ]
    parts = (
        fields([("Now", holding.usual.describe(asset)), ("Replayed", limit.describe(asset))]),
        f"{replay.summary} {replay.warning}".strip(),
        table(["DIFFERS", "AMOUNT>", "TO", "WAS", "WOULD"], rows),
    )
    shown = {"agent": agent.name, "network": network, "asset": asset.symbol, "spends": spends}
    counts = {"unasked": len(replay.unasked), "asked": len(replay.asked)}
    return Result({**shown, **counts}, "\n\n".join(filter(None, parts)))


async def _raise(owner: Owner, args: Namespace) -> Result:
    from corral.owner.policy import raising

    amounts = args.per_payment is not None or args.per_period is not None
    if amounts != (args.lasts is not None) or (amounts and args.end):
        raise UsageError("Give --for with --per-payment or --per-period, or else --end alone.")
    agent, network, asset, holding = await _holding(owner, args)
    before, usual = holding.limit.describe(asset), holding.usual.describe(asset)
    if amounts:
        typed = *_amounts(args, asset, holding.usual), args.lasts
        wanted = raising.Raise.parse(asset, holding.usual, *typed)
        await session.unlock(owner)
        diff = fields([("Before", before), ("After", wanted.after), ("Then", usual)])
        confirm(args, f"{diff}\n\nRaise {agent.name}'s {asset.symbol} limit?")
        await raising.start(owner, agent.id, network, wanted, progress)
    elif args.end and holding.raised_until:
        await session.unlock(owner)
        confirm(args, f"{fields([('Before', before), ('After', usual)])}\n\nEnd the raise now?")
        await raising.end(owner, agent.id, network, asset, progress)
    wallet = owner.wallet(agent.id, network)
    holding = wallet.view.holdings[asset.id] if wallet.view else holding
    text = raising.standing(wallet, asset) or f"No raise holds. Its limit: {usual}."
    return Result({"agent": agent.name, "network": network} | holding.to_json(asset), text)


async def _ceiling(owner: Owner, args: Namespace) -> Result:
    from corral.owner.policy import ceilings

    if bool(args.asset) != (args.amount is not None):
        raise UsageError("Give an asset and an amount, or `off`: corral ceiling USDC 5000.")
    if args.asset:
        off = args.amount.strip().lower() == "off"
        new = None if off else ceilings.Ceiling.parse(owner, args.asset, args.amount, args.period)
        symbol = (new or ceilings.find(owner, args.asset)).asset.symbol
        await session.unlock(owner)
        old = ceilings.everything(owner).get(symbol)
        diff = fields([("Before", old or "none"), ("After", new or "none")])
        confirm(args, f"{diff}\n\nChange the fleet's {symbol} ceiling?")
        ceilings.save(owner, symbol, new)
    await session.catch_up(owner, owner.store.agents())
    uses = [ceilings.use(owner, each) for each in ceilings.everything(owner).values()]
    shown = [
        {"asset": (asset := each.ceiling.asset).symbol, "period": each.ceiling.limit.period}
        | {"ceiling": asset.plain(each.ceiling.limit.per_period), "passed": each.passed}
        | {"real": asset.plain(each.real), "test": asset.plain(each.test)}
        for each in uses
    ]
    rows = [(each.ceiling, each.summary, "yes" if each.passed else "no") for each in uses]
    empty = "The fleet has no ceiling. Set one: corral ceiling USDC 5000"
    return Result(shown, table(["CEILING", "SPENT", "PASSED"], rows, empty))


def add(verbs: Verbs) -> None:
    run = session.with_owner
    group = verbs.group("template", "named sets of limits and brakes")
    group.add("list", run(_templates), "show the templates", "corral template list")
    summary = "keep an agent's limits and brakes as a template"
    save = group.add("save", run(_save), summary, "corral template save research scout")
    summary = "give agents a template's limits and brakes"
    example = "corral template apply careful scout scribe"
    apply = group.add("apply", run(_apply), summary, example, f"{example} --dry-run")
    remove = group.add("remove", run(_remove), "drop a template", "corral template remove research")
    for verb in (save, apply, remove):
        verb.add_argument("name", metavar="NAME")
    save.add_argument("agent", metavar="AGENT")
    apply.add_argument("agents", metavar="AGENT", nargs="+")
    apply.add_argument("--network", help="default: every wallet")

    summary = "run last week's spends again under other limits"
    example = "corral replay scout USDC"
    examples = f"{example} --per-payment 80 --per-period 400", f"{example} --template careful"
    replay = verbs.add("replay", run(_replay), summary, *examples)
    example = "corral raise scout USDC"
    examples = f"{example} --per-payment 500 --per-period 900 --for 2h", f"{example} --end"
    lift = verbs.add("raise", run(_raise), "lift a limit for a while", *examples)
    for verb in (replay, lift):
        verb.add_argument("agent", metavar="AGENT")
        verb.add_argument("asset", metavar="ASSET")
        verb.add_argument("--per-payment", metavar="AMOUNT")
        verb.add_argument("--per-period", metavar="AMOUNT")
        verb.add_argument("--network", help="default: that of its first wallet with the asset")
    replay.add_argument("--period", metavar="TIME", help="such as 12h, 1d or 1w")
    replay.add_argument("--template", metavar="NAME", help="start from its limit")
    lift.add_argument("--for", dest="lasts", metavar="TIME", help="such as 2h; 30d at most")
    lift.add_argument("--end", action="store_true", help="end the raise now")

    summary = "show or change what freezes an agent by itself"
    examples = "corral brakes scout", "corral brakes scout --burst 60/10min --near-limit off"
    brakes = verbs.add("brakes", run(_brakes), summary, *examples)
    brakes.add_argument("agent", metavar="AGENT")
    for brake in Brake:
        words = f"the most {brake.counted(2)[2:]} within TIME, or off"
        brakes.add_argument(f"--{brake.label.lower()}", metavar="N/TIME", help=words)
    for verb in (apply, brakes):
        verb.add_argument("--dry-run", action="store_true", help="only show what would change")

    summary = "show or set the fleet's spending at which an alarm sounds"
    examples = "corral ceiling USDC 5000 --period 1w", "corral ceiling USDC off"
    verb = verbs.add("ceiling", run(_ceiling), summary, *examples)
    verb.add_argument("asset", metavar="ASSET", nargs="?")
    verb.add_argument("amount", metavar="AMOUNT", nargs="?", help="or `off`")
    verb.add_argument("--period", default="1d", metavar="TIME", help="default: 1d")
