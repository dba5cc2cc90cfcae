"""lease: setup, forget, check, offers, list, extend, allow, renew, logs, send, end."""

from argparse import Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from corral.cli import session
from corral.cli.terminal import (
    Parser,
    Result,
    UsageError,
    Verbs,
    confirm,
    fields,
    interactive,
    note,
    progress,
    table,
)
from corral.model.errors import CorralError
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.hosts.leasing import Landlord
    from corral.owner.leases.records import Tenancy, Terms
    from corral.owner.leases.renting import Quote


def add_terms(verb: Parser) -> None:
    """For the verbs that can take a lease."""
    group = verb.add_argument_group("on a leased host, in its own asset")
    for option, about in (
        ("--max-price", "the most a day; default: 1.5 times the offer"),
        ("--cap", "the most to spend on getting a machine; default: three tries"),
        ("--allowance", "the most for renewals in 30 days; default: 30 times --max-price"),
    ):
        group.add_argument(option, default="", metavar="AMOUNT", help=about)


def given_terms(args: Namespace, address: str) -> "Terms":
    from corral.owner.leases.renting import typed_terms

    names = "max_price", "cap", "allowance"
    return typed_terms(address, *(getattr(args, name, "") for name in names))


def cost_lines(args: Namespace, quote: "Quote | None") -> str:
    """The lines that go before the question."""
    if not quote:
        return ""
    from corral.owner.leases import markets

    notices = markets.notices(quote.landlord)
    if args.yes and not quote.named:
        raise CorralError(
            "price_not_agreed",
            f"{quote.landlord.label} asks {markets.price(quote.landlord, quote.offer)}. Nothing "
            "was paid: --yes agrees to no price unseen, so add --max-price.",
        )
    if args.yes and not args.json:
        note("\n".join(notices))
    return "\n".join([fields(quote.facts.items()), *notices, ""])


async def _landlord(owner: Owner, args: Namespace) -> "Landlord":
    from corral.owner.leases import markets

    landlord = markets.find(args.landlord)
    if landlord.custodial:
        await session.unlock(owner)
    return landlord


async def _set_up(owner: Owner, args: Namespace) -> Result:
    from getpass import getpass

    from corral.hosts.leasing import Account
    from corral.owner.leases import markets

    landlord = markets.find(args.landlord)
    if (args.network or args.governor) if landlord.custodial else (args.key_file or args.url):
        raise UsageError(
            "--key-file and --url are for Akash; --network and --governor for Evernode."
        )
    await session.unlock(owner)
    key = session.read_text(args.key_file, "--key-file") if args.key_file else ""
    if landlord.custodial and not key and interactive():
        key = getpass("API key: ")
    account = Account(
        key=key, url=args.url, image=args.image, network=args.network, governor=args.governor
    )
    done, notices = await markets.set_up(owner, landlord, account), markets.notices(landlord)
    value = {"landlord": landlord.name, "summary": done, "notes": notices}
    return Result(value, "\n".join([done, *notices]))


async def _forget(owner: Owner, args: Namespace) -> Result:
    from corral.owner.leases import markets

    landlord = markets.find(args.landlord)
    await session.unlock(owner)
    confirm(args, f"Forget what was set up for {landlord.label}?")
    return Result({"forgot": landlord.name}, markets.forget(owner, landlord))


async def _check(owner: Owner, args: Namespace) -> Result:
    from corral.owner.leases import markets

    landlord = await _landlord(owner, args)
    found = await markets.check(owner, landlord)
    return Result({"landlord": landlord.name, "summary": found}, found)


async def _offers(owner: Owner, args: Namespace) -> Result:
    from msgspec.structs import asdict

    from corral.owner.leases import markets, sums

    landlord = await _landlord(owner, args)
    offers = await markets.offers(owner, landlord)
    value = [
        asdict(each)
        | {"per_day": sums.plain(landlord, each.per_day), "asset": landlord.asset}
        | {"upfront": sums.plain(landlord, each.upfront)}
        for each in offers
    ]
    rows = (
        (
            each.address,
            markets.price(landlord, each),
            sums.about(landlord, each.upfront),
            markets.size(each) or None,
            None if each.reputation is None else f"{each.reputation:.0%}",
            each.country,
        )
        for each in offers
    )
    headings = ["HOST", "PRICE>", "PAID AT ONCE>", "SIZE", "REPUTATION>", "COUNTRY"]
    text = table(headings, rows, f"{landlord.label} has no offer that can run an agent.")
    return Result(value, "\n".join([text, "", *markets.notices(landlord)]))


def _json(owner: Owner, tenancy: "Tenancy") -> dict[str, object]:
    from corral.owner.leases import records, runway, sums

    landlord, lease, days = tenancy.landlord, tenancy.lease, tenancy.days_left
    agent = records.agent_in(owner, tenancy.slot)
    return {
        "id": tenancy.slot,
        "agent": agent.name if agent else None,
        "host": lease.address if lease else tenancy.address,
        "state": "ending" if tenancy.ending else lease.state if lease else "unknown",
        "custodial": landlord.custodial,
        "asset": landlord.asset,
        "per_day": sums.plain(landlord, lease.per_day if lease else None),
        "days_left": None if days is None else round(days, 2),
        "allowance": sums.plain(landlord, tenancy.terms.allowance),
        "renewal": runway.renewal(tenancy) if agent else "None: no agent lives there.",
        "trouble": tenancy.trouble or tenancy.renewal_trouble,
    }


def _listing(owner: Owner) -> Result:
    from corral.owner.leases import records, runway, sums, watch

    watch.sound(owner)
    leases = list(records.everything(owner).values())
    value = [_json(owner, each) for each in leases]
    rows = (
        (
            runway.name(owner, each),
            shown["host"],
            shown["state"],
            sums.about(each.landlord, each.lease.per_day if each.lease else None),
            each.left,
            shown["renewal"],
        )
        for each, shown in zip(leases, value, strict=True)
    )
    text = table(["LEASE", "HOST", "STATE", "A DAY>", "LEFT>", "RENEWAL"], rows, "No leases.")
    stale = [
        f"{runway.name(owner, t)} is shown as last read. {t.trouble}" for t in leases if t.trouble
    ]
    calls = [f"{alarm.title}. {alarm.text}" for alarm in watch.concerns(owner)]
    return Result(value, "\n\n".join([text, *stale, *calls]))


async def _list(owner: Owner, _args: Namespace) -> Result:
    import asyncio

    from corral.owner.leases import records, runway

    async def read(slot: str) -> None:
        with suppress(CorralError):  # it is kept as that lease's trouble
            await runway.refresh(owner, slot)

    leases = records.everything(owner)
    if any(each.landlord.custodial for each in leases.values()):
        try:
            await session.unlock(owner)
        except CorralError as error:
            note(f"Leases that take a key to read are shown as last read. {error.message}")
    await asyncio.gather(*map(read, leases))
    return _listing(owner)


async def _renew(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.leases import watch

    await session.unlock(owner)
    await watch.tend(owner)
    result = _listing(owner)
    result.ok = not watch.concerns(owner)
    return result


async def _chosen(owner: Owner, args: Namespace) -> "Tenancy":
    from corral.owner.leases import runway

    tenancy = runway.find(owner, args.agent)
    await session.unlock(owner)
    return tenancy


def _changed(owner: Owner, slot: str, summary: str) -> Result:
    from corral.owner.leases import records, watch

    watch.sound(owner)
    now = records.get(owner, slot)
    value = _json(owner, now) if now else {"id": slot, "state": "ended"}
    return Result(value | {"summary": summary}, summary)


async def _extend(owner: Owner, args: Namespace) -> Result:
    from corral.owner.leases import runway

    days, slot = runway.parse_days(args.days), (await _chosen(owner, args)).slot
    payment, question = await runway.review_extension(owner, slot, days)
    confirm(args, question)
    return _changed(owner, slot, await runway.extend(owner, slot, payment))


async def _allow(owner: Owner, args: Namespace) -> Result:
    from corral.owner.leases import runway, sums

    tenancy = await _chosen(owner, args)
    amount = runway.parse_allowance(tenancy, args.amount)
    most = sums.show(tenancy.landlord, amount)
    confirm(args, f"Let {runway.name(owner, tenancy)}'s lease renew for up to {most} in 30 days?")
    return _changed(owner, tenancy.slot, await runway.allow(owner, tenancy.slot, amount))


async def _logs(owner: Owner, args: Namespace) -> Result:
    from corral.owner.leases import machine

    text = await machine.logs(owner, (await _chosen(owner, args)).slot)
    return Result({"logs": text}, text or "It has written nothing.")


async def _send(owner: Owner, args: Namespace) -> Result:
    from corral.owner.leases import machine

    tenancy = await _chosen(owner, args)
    confirm(args, f"{machine.INPUT_TERMS} Send it?")
    number = await machine.send(owner, tenancy.slot, args.text)
    return Result({"number": number}, f"Its contract took that as input {number}.")


async def _end(owner: Owner, args: Namespace) -> Result:
    from corral.owner.leases import runway

    tenancy = await _chosen(owner, args)
    effect = runway.ending_text(owner, tenancy, force=args.force)
    confirm(args, f"{effect} End the lease of {runway.name(owner, tenancy)}?")
    done = await runway.end(owner, tenancy.slot, progress, force=args.force)
    return _changed(owner, tenancy.slot, done)


def add(verbs: Verbs) -> None:
    run = session.with_owner
    group = verbs.group("lease", "lease machines on Akash and Evernode, and keep them paid")
    setup = group.add(
        "setup",
        run(_set_up),
        "set up a network that lets machines, after a live check",
        "corral lease setup akash --key-file key.txt --image NAME@sha256:DIGEST",
        "corral lease setup evernode --network xahau-testnet",
    )
    setup.add_argument(
        "--key-file", metavar="FILE", help="holds the Console's API key; or be asked"
    )
    setup.add_argument("--url", default="", help="of the Console's API; default: Akash's own")
    setup.add_argument("--image", default="", help="the container image that the host runs")
    setup.add_argument("--network", default="", help="the Xahau network that Evernode is on")
    setup.add_argument("--governor", default="", metavar="ADDRESS", help="default: that network's")
    of_landlord = (
        ("check", _check, "check one, live, paying nothing"),
        ("offers", _offers, "list its hosts, with their prices"),
        ("forget", _forget, "forget one, and its key"),
    )
    named = [group.add(n, run(f), about, f"corral lease {n} akash") for n, f, about in of_landlord]
    for verb in (setup, *named):
        verb.add_argument("landlord", metavar="NETWORK", help="akash or evernode")

    group.add("list", run(_list), "show each lease's cost and days left", "corral lease list")
    summary = "renew what is due, within the allowances; fails if a lease needs you"
    group.add("renew", run(_renew), summary, "corral lease renew")
    extend = group.add("extend", run(_extend), "pay for more days", "corral lease extend scout 30")
    summary = "set the most that renewals may cost in 30 days"
    allow = group.add("allow", run(_allow), summary, "corral lease allow scout 15")
    logs = group.add("logs", run(_logs), "show its machine's output", "corral lease logs scout")
    end = group.add("end", run(_end), "end a lease, and wipe its machine", "corral lease end scout")
    summary = "give its contract on Evernode a public input"
    send = group.add("send", run(_send), summary, 'corral lease send scout "survey the north"')
    for verb in (extend, allow, logs, send, end):
        verb.add_argument("agent", metavar="AGENT", help="or the name in `corral lease list`")
    send.add_argument("text", metavar="TEXT")
    extend.add_argument("days", metavar="DAYS")
    allow.add_argument("amount", metavar="AMOUNT", help="0 turns renewal off")
    end.add_argument("--force", action="store_true", help="take no last checkpoint")
