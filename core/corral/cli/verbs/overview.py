"""overview, spending, tag."""

import time
from argparse import Namespace
from typing import TYPE_CHECKING

from corral.cli import selecting, session
from corral.cli.terminal import Result, UsageError, Verbs, table
from corral.cli.verbs import fleet
from corral.model.text import plural, roughly, visible
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.owner.overview.spending import Ranking, Spent
    from corral.owner.overview.vitals import Vitals
    from corral.owner.store.spending import Sum

_SORTS = "name", "state", "budget", "waiting", "runway", "backup"
_SHOWN, _BAR = 20, 24


def _vitals_json(owner: Owner, each: "Vitals") -> dict[str, object]:
    def symbol(network: str, asset: str) -> str:
        return owner.network(network).asset(asset).symbol

    budget, funds = each.budget, each.funds
    return {
        "name": each.agent.name,
        "state": each.agent.state.value,
        "tags": list(each.agent.tags),
        "pending": each.waiting,
        "budget_used": budget and round(budget.share, 4),
        "budget_asset": budget and symbol(budget.network, budget.asset),
        "funds_days": funds and round(funds.days, 1),
        "funds_asset": funds and symbol(funds.network, funds.asset),
        "lease_days": each.lease_days and round(each.lease_days, 1),
        "backed_up": each.backed_up and int(each.backed_up),
    }


async def _overview(owner: Owner, args: Namespace) -> Result:
    from corral.owner.bulk import queue
    from corral.owner.overview import spending, troubles, vitals

    wanted, now = selecting.given(args), time.time()
    known = vitals.read(owner, await selecting.brought_up_to_date(owner, owner.store.agents()))
    unwell = troubles.gather(owner, known, queue.entries(owner, [each.agent for each in known]))
    waiting = sum(each.waiting for each in known)
    listed = sorted(
        (each for each in known if wanted.admits(each.agent)), key=vitals.SORTS[args.sort]
    )
    among = {each.agent.id for each in listed} if any(wanted) else None
    today = [spending.read(owner, each, 1, 0, among=among) for each in spending.purses(owner, 1)]
    value = {
        "pending": waiting,
        "unwell": [each._asdict() for each in unwell],
        "spent_today": [_total_json(each) for each in today],
        "agents": [_vitals_json(owner, each) for each in listed],
    }
    rows = (
        (
            each.agent.name,
            each.agent.state.value,
            each.waiting,
            each.budget and each.budget.percent,
            each.runway or None,
            each.backed_up and f"{roughly(now - each.backed_up)} ago",
            ", ".join(each.agent.tags),
        )
        for each in listed[: args.limit]
    )
    headings = "AGENT", "STATE", "WAITING>", "BUDGET USED>", "RUNWAY", "BACKUP", "TAGS"
    more = f"\nAnd {len(listed) - args.limit} more: --limit shows them."
    parts = (
        f"Waiting for you: {plural(waiting, 'request')}."
        + " See `corral pending`." * bool(waiting),
        "\n".join(visible(f"! {t.title}. {t.text}") for t in unwell) or "Nothing is unwell.",
        "\n".join(f"Spent today: {_total(each)}" for each in today) or "Nothing was spent today.",
        table(headings, rows, selecting.NO_MATCH if known else "No agents yet.")
        + more * (len(listed) > args.limit),
    )
    return Result(value, "\n\n".join(parts))


def _total(spent: "Spent") -> str:
    amount, payments = spent.purse.asset.grouped(spent.total.units), spent.total.payments
    return f"{amount} {spent.purse.label}, in {plural(payments, 'payment')}"


def _total_json(spent: "Spent") -> dict[str, object]:
    network, asset = spent.purse
    return {
        "network": network.name,
        "test": network.testnet,
        "asset": asset.symbol,
        "amount": asset.plain(spent.total.units),
        "payments": spent.total.payments,
    }


async def _spending(owner: Owner, args: Namespace) -> Result:
    from corral.owner.overview import spending
    from corral.owner.payees.book import Book
    from corral.owner.policy.templates import known_asset

    if not 1 <= args.days <= spending.MOST_DAYS:
        raise UsageError(f"--days goes from 1 to {spending.MOST_DAYS}.")
    symbol = args.asset and known_asset(owner, args.asset).symbol
    network = args.network and owner.network(args.network).name
    wanted = selecting.given(args)
    agents = await selecting.brought_up_to_date(owner, owner.store.agents())
    among = {agent.id for agent in agents if wanted.admits(agent)} if any(wanted) else None
    await owner.keys.find_device()  # for the names of payees
    book, values, texts = Book(owner), [], []

    def payee(key: str) -> str:
        name, address, tag = spending.payee(book, key)
        return " ".join(filter(None, (name, address, "" if tag is None else f"(tag {tag})")))

    for purse in spending.purses(owner, args.days):
        if symbol not in (None, purse.asset.symbol) or network not in (None, purse.network.name):
            continue
        spent = spending.read(owner, purse, args.days, args.limit, among=among)
        value, text = _total_json(spent), [_total(spent)]
        parts: list[tuple[str, list[tuple[str, Sum]], Ranking | None]] = [
            ("day", [(day.isoformat(), each) for day, each in spent.days.items()], None),
            ("agent", [(owner.store.agent_name(k), v) for k, v in spent.agents.top], spent.agents),
        ]
        if payees := spent.payees:
            parts.append(("payee", [(payee(key), each) for key, each in payees.top], payees))
        for subject, sums, ranking in parts:
            value[f"by_{subject}"] = [
                {subject: name, "amount": purse.asset.plain(units), "payments": payments}
                for name, (units, payments) in sums
            ]
            most = max((each.units for _, each in sums), default=0) or 1
            rows = (
                (name, purse.asset.grouped(units), payments, "#" * -(-units * _BAR // most))
                for name, (units, payments) in sums
            )
            headings = subject.upper(), f"{purse.asset.symbol}>", "PAYMENTS>", ""
            text.append(table(headings, rows) + _rest(spent, ranking))
        values.append(value)
        texts.append("\n\n".join(text))
    nothing = f"No such spend has settled in the last {plural(args.days, 'day')}."
    return Result(values, "\n\n\n".join(texts) or nothing)


def _rest(spent: "Spent", ranking: "Ranking | None") -> str:
    if not ranking or not ranking.others:
        return ""
    return f"\nAnd {ranking.others} more: {spent.purse.asset.show(ranking.rest)}."


async def _tags(owner: Owner, _args: Namespace) -> Result:
    from corral.owner import tags

    counts = tags.in_use(owner.store.agents())
    empty = "No agent has a tag. Give one with `corral tag add`."
    value = [{"tag": tag, "agents": count} for tag, count in counts.items()]
    return Result(value, table(["TAG", "AGENTS>"], counts.items(), empty))


async def _retag(owner: Owner, args: Namespace) -> Result:
    from corral.owner import tags

    agents = await selecting.targets(owner, args)
    await session.unlock(owner)
    summary = tags.retag(owner, agents, **{args.edit: args.tags})
    now = (owner.agent(agent.id) for agent in agents)
    return Result([{"name": agent.name, "tags": list(agent.tags)} for agent in now], summary)


def _count(text: str) -> int:
    if not (text.strip().isdecimal() and len(text) < 10 and int(text)):
        raise UsageError("--limit takes a whole number from 1 up.")
    return int(text)


def add(verbs: Verbs) -> None:
    run = session.with_owner
    summary = "show what needs you, what is unwell and what was spent today"
    examples = "corral overview", "corral overview --tag research --sort runway"
    verb = verbs.add("overview", run(_overview), summary, *examples)
    selecting.add_filters(verb)
    selecting.add_sort(verb, _SORTS)
    verb.set_defaults(sort="state")
    about = f"agents to print; default: {_SHOWN}, and with --json all"
    verb.add_argument("--limit", type=_count, default=_SHOWN, metavar="N", help=about)

    summary = "show settled spending by day, agent and payee, for each asset apart"
    examples = "corral spending", "corral spending USDC --days 30 --network base"
    verb = verbs.add("spending", run(_spending), summary, *examples)
    verb.add_argument("asset", metavar="ASSET", nargs="?", help="default: each")
    verb.add_argument("--network", help="default: each")
    selecting.add_filters(verb)
    verb.add_argument("--days", type=int, default=7, metavar="N", help="default: 7")
    about = "the largest agents and payees to list; default: 10"
    verb.add_argument("--limit", type=_count, default=10, metavar="N", help=about)

    tag = verbs.group("tag", "group agents by tags")
    tag.add("list", run(_tags), "list the tags in use", "corral tag list")
    for edit, summary in (("add", "give agents tags"), ("remove", "take tags off agents")):
        examples = f"corral tag {edit} research scout scribe", f"corral tag {edit} eu,paid --all"
        verb = tag.add(edit, run(_retag), summary, *examples)
        verb.add_argument("tags", metavar="TAGS", help="with commas between them")
        selecting.add_targets(verb)
        verb.set_defaults(edit=edit)
    summary = "put agents' tags on the ledger, for your 24 words to find"
    selecting.add_targets(tag.add("save", run(fleet.save_tags), summary, "corral tag save --all"))
    fleet.add(verbs)
