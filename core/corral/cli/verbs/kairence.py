"""kairence: watch, show, journal, list, unwatch."""

import time
from argparse import Namespace
from textwrap import indent

from msgspec import to_builtins

from corral.cli import session
from corral.cli.terminal import Result, Verbs, fields, table
from corral.model.kairence import Funds, Profile
from corral.model.text import roughly, visible
from corral.model.untried import untried
from corral.owner.context import Owner

_KAI = "0xca18A528Ea897040f715edC92e6e4572780c5ca1"


def _funds(profile: Profile, funds: Funds) -> dict[str, str | None]:
    amounts = {
        "in_safe": funds.in_safe,
        "with_signer": funds.with_signer,
        "daily_limit": funds.daily_limit,
        "left_today": profile.left(funds),
    }
    plain = {name: None if n is None else funds.asset.plain(n) for name, n in amounts.items()}
    return {"asset": funds.asset.symbol, **plain}


def _json(profile: Profile) -> dict[str, object]:
    return {
        **{name: getattr(profile, name) for name in ("token", "name", "symbol", "block", "time")},
        **{name: getattr(profile, name) or None for name in ("human", "signer", "safe")},
        "funds": [_funds(profile, each) for each in profile.funds],
        "limit_resets": profile.resets,
        "pulse": None,
        "backups": None,
    }


async def _show(owner: Owner, args: Namespace) -> Result:
    from corral.owner import kairence

    profile = await kairence.look(owner, args.token, watch=args.watch)
    head = fields([("Agent", f"{profile.name} ({profile.symbol})"), *profile.facts.items()])
    funds = table(
        ["ASSET", "IN ITS SAFE>", "WITH ITS SIGNER>", "DAILY LIMIT>", "LEFT TODAY>"],
        (list(_funds(profile, each).values()) for each in profile.funds),
    )
    foot = f"As of block {profile.block}. Days are UTC. {untried('kairence')}"
    return Result(_json(profile), f"{head}\n\n{funds}\n\n{foot}")


async def _journal(owner: Owner, args: Namespace) -> Result:
    from corral.owner import kairence

    page = await kairence.journal(owner, args.token, args.before)
    parts = [
        f"Block {entry.block}, by {entry.author}, Arweave id {entry.id}\n"
        + indent(visible(entry.body or "", lines=True), "  | ", lambda _: True)
        + "\n" * bool(entry.body and entry.trouble)
        + entry.trouble
        for entry in page.entries
    ]
    if page.older:
        parts.append(f"Searched back to block {page.older}. Go on with --before {page.older}.")
    return Result(to_builtins(page), "\n\n".join(parts) or "There are no entries.")


async def _list(owner: Owner, _args: Namespace) -> Result:
    from corral.owner import kairence

    watched = kairence.watched(owner)
    rows = ((p.symbol, p.name, p.token, roughly(max(0, time.time() - p.time))) for p in watched)
    empty = "You watch no Kairence agent. Add one with `corral kairence watch TOKEN`."
    text = table(["SYMBOL", "NAME", "TOKEN", "AGE OF READING>"], rows, empty)
    return Result([_json(each) for each in watched], text)


async def _unwatch(owner: Owner, args: Namespace) -> Result:
    from corral.owner import kairence

    gone = kairence.unwatch(owner, args.token)
    return Result({"token": gone.token}, f"You no longer watch {gone.token}.")


def add(verbs: Verbs) -> None:
    run = session.with_owner
    group = verbs.group("kairence", "watch Kairence agents on Base, read-only")
    group.add("list", run(_list), "list the agents that you watch", "corral kairence list")
    for name, handler, summary, example in (
        ("watch", _show, "show an agent and keep it on your list", _KAI),
        ("show", _show, "show any agent's keys, balances and daily limits", "KAI"),
        ("journal", _journal, "read an agent's journal, newest first", "KAI"),
        ("unwatch", _unwatch, "take an agent off your list", "KAI"),
    ):
        verb = group.add(name, run(handler), summary, f"corral kairence {name} {example}")
        verb.add_argument("token", metavar="TOKEN", help="its address, or a watched one's symbol")
        verb.set_defaults(watch=name == "watch")
        if name == "journal":
            verb.add_argument("--before", type=int, metavar="BLOCK", help="for older entries")
