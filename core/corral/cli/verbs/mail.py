"""mail, name and anima."""

import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import to_builtins

from corral.cli import session
from corral.cli.terminal import Result, UsageError, Verbs, clip, confirm, fields, progress, table
from corral.cli.verbs import biomes
from corral.cli.verbs.biomes import quote, read_file
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.hermes.archive import Message
    from corral.owner.mail.names import Done
    from corral.owner.mail.views import NamedAgent, Overview

_run = session.with_owner


def _open(args: Namespace) -> Result:
    from corral.hermes.saved import open_saved

    envelope, text = open_saved(args.file, args.identity, args.directory)
    heading = fields([("From", envelope.sender), ("To", envelope.to)])
    value = {"from": envelope.sender, "to": envelope.to, "text": text}
    return Result(value, f"{heading}\n\n{text}")


def _when(message: "Message") -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(message.ts))


def _json(message: "Message") -> dict[str, object]:
    shown = {"number": message.seq, "root": message.root, "time": message.ts}
    to = {"from": message.sender, "peer": message.peer, "thread": message.thread}
    return {**shown, **to, "reply_to": message.reply_to, "text": message.text}


async def _send(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import messages as mail

    text = read_file("-") if args.text == "-" else args.text
    await session.unlock(owner)
    sent = await mail.send(owner, args.to, text, thread=args.thread, reply_to=args.reply_to)
    return Result(_json(sent), f"Sent to {sent.peer}.")


async def _read(owner: Owner, args: Namespace) -> Result:
    from corral.hermes.bodies import readable
    from corral.owner.mail import messages as mail
    from corral.owner.mail import quorum
    from corral.owner.mail import views as mail_views

    if not 1 <= args.limit <= 10_000:
        raise UsageError("--limit takes 1 to 10000.")
    await session.unlock(owner)
    peer = await mail.fetch(owner, args.peer)
    found = mail_views.conversation(owner, peer, args.thread, limit=args.limit)
    asked = quorum.wordings(owner)
    shown = [
        f"{_when(each)}  {each.sender}{'' if each.peer == each.sender else f' to {each.peer}'}\n"
        + quote(readable(each.text, asked))
        for each in found
    ]
    return Result(list(map(_json, found)), "\n".join(shown) or "No mail yet.")


async def _threads(owner: Owner, _args: Namespace) -> Result:
    from corral.hermes.bodies import readable
    from corral.owner.mail import messages as mail
    from corral.owner.mail import views as mail_views

    await session.unlock(owner)
    await mail.fetch(owner)
    found = mail_views.direct_threads(owner)
    value = [
        {"peer": each.peer, "thread": each.thread, "count": each.count, "last": _json(each.last)}
        for each in found
    ]
    rows = ((e.peer, e.thread, e.count, _when(e.last), clip(readable(e.last.text))) for e in found)
    return Result(value, table(["WITH", "THREAD", "MESSAGES>", "LAST", ""], rows, "No mail yet."))


async def _dropped(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import messages as mail
    from corral.owner.mail import names
    from corral.owner.mail import views as mail_views

    await session.unlock(owner)
    if args.agent is None:
        await mail.fetch(owner)
        now = mail_views.overview(owner)
        held, changed, dropped = now.held, [each.name for each in now.key_changes], now.dropped
    else:
        state = await names.state_of(owner, session.named(owner, args.agent).id)
        held, changed, dropped = state.held, list(state.changed), state.dropped
    text = table(["DROPPED AS", "POSTS>"], sorted(dropped.items()), "Nothing has been dropped.")
    if changed:
        text += "\n\n" + fields([("Held back", held), ("Changed keys", ", ".join(changed))])
    return Result({"dropped": dropped, "held": held, "changed": changed}, text)


def _done(done: "Done") -> Result:
    value = {"name": done.name, "warnings": done.warnings}
    return Result(value, "\n".join([done.summary, *done.warnings]))


async def _set_up(owner: Owner, args: Namespace) -> Result:
    from corral.model.stores import Credentials
    from corral.owner.mail import names
    from corral.stores.spec import parse_store

    store, login = None if args.store is None else parse_store(args.store), None
    if bool(args.key) != bool(args.secret_file):
        raise UsageError("Give --key and --secret-file together.")
    if args.key:
        login = Credentials(read_file(args.secret_file).strip(), args.key.strip())
    contracts = {"registry": args.registry, "inbox": args.inbox, "wrapper": args.wrapper}
    settings = names.mail_network(owner, args.network, store=store, **contracts)
    await session.unlock(owner)
    confirm(args, f"Publish your name on {settings.network.label}, and pay for that and its mail?")
    return _done(await names.set_up(owner, settings, args.parent, args.label, login, progress))


async def _give(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import names

    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    confirm(args, f"Name {agent.name} for good, and pay for that and its mail from your account?")
    return _done(await names.give(owner, agent.id, args.label, progress))


def _state(named: "NamedAgent") -> str:
    if named.waiting:
        return "waits for `corral name sync`"
    return "needs `corral name fund`" if named.fees_low else "ready"


def _overview(now: "Overview") -> Result:
    rows = ((each.agent, each.name, each.fees, _state(each)) for each in now.agents)
    empty = "No agent has a name yet. Give one with `corral name give`."
    lines = [
        f"You are {now.name} on {now.network}.",
        table(["AGENT", "NAME", "FEES LEFT>", "MAIL"], rows, empty),
        *(f"{each.name} has new keys. See `corral name accept`." for each in now.key_changes),
        now.trouble,
    ]
    value = {key: item for key, item in to_builtins(now).items() if key != "biomes"}
    return Result(value, "\n".join(filter(None, lines)))


async def _list(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.mail import names

    await session.unlock(owner)
    return _overview(await names.look(owner))


async def _sync(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.mail import names

    await session.unlock(owner)
    result = _overview(now := await names.sync(owner))
    result.ok = not now.trouble and not any(each.waiting for each in now.agents)
    return result


async def _fund(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import names

    agent_id = None if args.agent is None else session.named(owner, args.agent).id
    await session.unlock(owner)
    confirm(args, "Refill this mail wallet from your account?")
    return _done(await names.fund(owner, agent_id))


async def _accept(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import names

    await session.unlock(owner)
    if not (mark := args.keys):
        name, mark = await names.keys_of(owner, args.name)
        confirm(args, f"Has {name} told you, some other way, that its keys are {mark}?")
    return _done(await names.accept(owner, args.name, mark))


async def _anima(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import names

    agent = session.named(owner, args.agent)
    new = None if args.file is None else read_file(args.file)
    await session.unlock(owner)
    if new is not None:
        return _done(await names.set_anima(owner, agent.id, new))
    text = await names.anima(owner, agent.id)
    return Result({"agent": agent.name, "anima": text}, text or f"{agent.name} has no Anima yet.")


def _add_mail(mail: Verbs) -> None:
    example = 'corral mail send council "Is this supplier sound?"'
    verb = mail.add("send", _run(_send), "write to a biome, an agent or any ENS name", example)
    verb.add_argument("to", metavar="TO")
    verb.add_argument("text", metavar="TEXT", help="- for stdin")
    verb.add_argument("--thread", help="its name is public")
    verb.add_argument("--reply-to", metavar="ROOT")
    verb = mail.add("read", _run(_read), "read your mail", "corral mail read council")
    verb.add_argument("peer", metavar="WITH", nargs="?", help="a biome, an agent or an ENS name")
    verb.add_argument("--thread")
    verb.add_argument("--limit", type=int, default=50, metavar="N", help="default: 50")
    mail.add("threads", _run(_threads), "list your direct threads", "corral mail threads")
    summary = "count the junk that you, or an agent, were sent"
    verb = mail.add("dropped", _run(_dropped), summary, "corral mail dropped scout")
    verb.add_argument("agent", metavar="AGENT", nargs="?")
    verb = mail.add(
        "open",
        _open,
        "verify and open a saved direct message, offline",
        "corral mail open message.json --as bob.json --directory names.json",
    )
    verb.add_argument("file", metavar="FILE", type=Path)
    verb.add_argument(
        "--as", dest="identity", type=Path, required=True, help='JSON: {"name", "secretKey"}'
    )
    verb.add_argument(
        "--directory", type=Path, required=True, help='JSON: ENS name to {"addr", "hermes.pubkey"}'
    )


def _add_names(name: Verbs) -> None:
    verb = name.add(
        "setup",
        _run(_set_up),
        "set mail up under an ENS name that your account owns",
        "corral name setup example.eth",
        "corral name setup example.eth --store s3://bucket/mail --key AKIA… --secret-file secret",
    )
    verb.add_argument("parent", metavar="NAME")
    verb.add_argument("--label", default="owner", help="your own subname; default: owner")
    verb.add_argument("--network", default="", help="default: sepolia, where Hermes's agents are")
    for contract in ("registry", "inbox", "wrapper"):
        verb.add_argument(f"--{contract}", default="", metavar="ADDRESS", help="if not Sepolia's")
    verb.add_argument("--store", help="a folder or s3://bucket/prefix; default: 0G's test network")
    verb.add_argument("--key", default="", help="S3: it may get and put, and daemons are given it")
    verb.add_argument("--secret-file", metavar="FILE")
    verb = name.add("give", _run(_give), "give an agent a subname", "corral name give scout")
    verb.add_argument("agent", metavar="AGENT")
    verb.add_argument("label", metavar="LABEL", nargs="?", default="", help="default: its name")
    name.add("list", _run(_list), "list the names and their fees", "corral name list")
    name.add("sync", _run(_sync), "give daemons the keys and news they await", "corral name sync")
    summary = "refill an agent's mail fees, or your own"
    verb = name.add("fund", _run(_fund), summary, "corral name fund scout")
    verb.add_argument("agent", metavar="AGENT", nargs="?")
    summary = "accept a name's changed keys, and give it its rooms' keys"
    verb = name.add("accept", _run(_accept), summary, "corral name accept ada.example.eth")
    verb.add_argument("name", metavar="NAME")
    verb.add_argument("--keys", metavar="MARK", help="only if ENS lists the keys with this mark")


def add(verbs: Verbs) -> None:
    _add_names(verbs.group("name", "ENS names for you and your agents"))
    biomes.add(verbs)
    _add_mail(verbs.group("mail", "Hermes mail between ENS names"))
    verb = verbs.add(
        "anima",
        _run(_anima),
        "show or replace what an agent alone reads about itself",
        "corral anima scout",
        "corral anima scout --file anima.md",
    )
    verb.add_argument("agent", metavar="AGENT")
    verb.add_argument("--file", help="the new text; - for stdin")
