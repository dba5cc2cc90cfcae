"""backup, memory and store."""

import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs, to_builtins

from corral.cli import session
from corral.cli.terminal import (
    Parser,
    Result,
    UsageError,
    Verbs,
    confirm,
    note,
    progress,
    table,
)
from corral.model.sizes import format_size
from corral.model.untried import untried
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.model.stores import Credentials
    from corral.owner.memory.archive import Quote
    from corral.owner.memory.stores import Changed


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(max(0, seconds)))


async def _unlocked(owner: Owner, name: str) -> str:
    agent = session.named(owner, name)
    await session.unlock(owner)
    return agent.id


async def _backup(owner: Owner, args: Namespace) -> Result:
    from corral.owner.memory import checkpoints as memory

    if len(args.words) == 3 and args.words[0] == "export":
        return await _export(owner, args)
    if len(args.words) != 1 or args.checkpoint or args.recipient or args.key_file:
        raise UsageError("Give AGENT, or export AGENT FILE. See `corral backup --help`.")
    agent = session.named(owner, args.words[0])
    await (session.for_tightening if agent.info.memory else session.unlock)(owner)
    done = await memory.backup(owner, agent.id, progress)
    for warning in done.warnings:
        note(warning)
    value = {"id": done.id, "bytes_written": done.bytes_written, "seconds": done.seconds}
    return Result(value, done.summary)


async def _export(owner: Owner, args: Namespace) -> Result:
    from corral.keys.files import write_private
    from corral.owner.memory import files as memory_files

    if bool(args.recipient) == bool(args.key_file):
        raise UsageError("Say who can open it, with either --recipient or --key-file.")
    agent_id, path = await _unlocked(owner, args.words[1]), Path(args.words[2]).expanduser()
    if args.key_file:
        key, line = Path(args.key_file).expanduser(), f"{memory_files.identity(owner)}\n".encode()
        if not key.is_file() or key.read_bytes() != line:
            write_private(key, line, replace=False)
    await memory_files.export(owner, agent_id, args.checkpoint, path, args.recipient)
    how = f"age -d -i {args.key_file or 'KEY'} {path} | zstd -d | tar -xp"
    value = {"file": str(path), "bytes": path.stat().st_size}
    return Result(value, f"Wrote {path}. To open it: {how}")


async def _list(owner: Owner, args: Namespace) -> Result:
    from corral.owner.memory import checkpoints as memory
    from corral.owner.memory import health as memory_health

    agent = session.named(owner, args.agent)
    kept, health = memory.timeline(owner, agent.id), memory_health.health(owner, agent.id)
    rows = [
        (c.id, _when(c.made), c.files, *map(format_size, (c.size, c.added)), ", ".join(c.copies))
        for c in kept
    ]
    headings = ["CHECKPOINT", "MADE", "FILES>", "SIZE>", "ADDED>", "COPIES"]
    value = [{k: v for k, v in structs.asdict(each).items() if k != "pointer"} for each in kept]
    sizes = "Sizes include the daemon's own records, such as its spends.\n" * bool(kept)
    text = f"{table(headings, rows)}\n{sizes}{health.alert or health.summary}"
    return Result(value, text.strip())


async def _sync(owner: Owner, args: Namespace) -> Result:
    from corral.owner.memory import checkpoints as memory
    from corral.owner.memory import health as memory_health
    from corral.owner.memory import stores as memory_stores

    agents, value = session.chosen(owner, args.agent), []
    await session.unlock(owner)
    for warning in await memory_stores.spread(owner, progress):
        note(warning)
    for agent in agents:
        thinned = await memory.sync(owner, agent.id)
        health, faults = memory_health.health(owner, agent.id), owner.store.memory(agent.id).faults
        said = " ".join([health.alert or health.summary, *faults.values()])
        value.append({"name": agent.name, "age": health.age, "thinned": thinned, "summary": said})
    rows = ((each["name"], each["thinned"], each["summary"]) for each in value)
    return Result(value, table(["AGENT", "THINNED>", "COPIES"], rows, "You have no agents yet."))


async def _files(owner: Owner, args: Namespace) -> Result:
    from corral.owner.memory import files as memory_files

    agent_id = await _unlocked(owner, args.agent)
    items = await memory_files.browse(owner, agent_id, args.checkpoint, args.folder)
    marks = {"folder": "/", "link": " -> ", "file": ""}
    rows = (
        (f"{i.mode:04o}", format_size(i.size), _when(i.modified), i.path + marks[i.kind] + i.target)
        for i in items
    )
    value = [structs.asdict(item) for item in items]
    return Result(value, table(["MODE", "SIZE>", "MODIFIED", "PATH"], rows, "It is empty."))


async def _show(owner: Owner, args: Namespace) -> Result:
    from corral.owner.memory import files as memory_files

    agent_id = await _unlocked(owner, args.agent)
    seen = await memory_files.preview(owner, agent_id, args.checkpoint, args.path)
    if seen.text is None or seen.cut:
        note(f"It has {format_size(seen.item.size)}. `corral memory restore` gives all of it.")
    text = "It is not text." if seen.text is None else seen.text.expandtabs().removesuffix("\n")
    return Result(structs.asdict(seen.item) | {"text": seen.text, "cut": seen.cut}, text)


async def _diff(owner: Owner, args: Namespace) -> Result:
    from corral.owner.memory import files as memory_files
    from corral.owner.memory.health import SAME_FILES

    agent_id = await _unlocked(owner, args.agent)
    found = await memory_files.compare(owner, agent_id, args.before, args.after)
    rows = ((each.what, format_size(each.item.size), each.item.path) for each in found)
    value = [{"what": each.what} | structs.asdict(each.item) for each in found]
    return Result(value, table(["CHANGE", "SIZE>", "PATH"], rows, SAME_FILES))


async def _restore(owner: Owner, args: Namespace) -> Result:
    from corral.owner.memory import files as memory_files

    agent_id = await _unlocked(owner, args.agent)
    if args.into_workspace:
        confirm(args, "Replace that file in the agent's workspace?")
        summary = await memory_files.put_back(owner, agent_id, args.checkpoint, args.path)
        return Result({"path": args.path}, summary)
    to = Path(args.to).expanduser()
    path = await memory_files.save_file(owner, agent_id, args.checkpoint, args.path, to)
    return Result({"path": str(path)}, f"Wrote {path}.")


async def _drill(owner: Owner, args: Namespace) -> Result:
    from corral.owner.memory import drill as memory_drill

    done = await memory_drill.drill(owner, await _unlocked(owner, args.agent), progress)
    return Result(to_builtins(done), done.summary, ok=done.ok)


def read_credentials(key_id: str, secret_file: str | None, option: str) -> "Credentials | None":
    from corral.model.stores import Credentials

    if secret_file is None:
        if key_id:
            raise UsageError(f"A key needs its secret. Name a file that holds it with {option}.")
        return None
    return Credentials(session.read_text(secret_file, option).strip(), key_id.strip())


def _changed(done: "Changed", *, ok: bool = True) -> Result:
    value = to_builtins(done.store) | {"warnings": done.warnings}
    return Result(value, "\n".join([done.summary, *done.warnings]), ok=ok)


def _cost(quote: "Quote") -> str:
    return "\n".join(f"{label + ':':<20}{text}" for label, text in quote.facts.items())


def _agree(args: Namespace, question: str, details: str) -> None:
    """The cost is shown also where nobody is asked."""
    note(details)
    confirm(args, question)


async def _add_store(owner: Owner, args: Namespace) -> Result:
    from corral.owner.memory import stores as memory_stores
    from corral.stores.spec import parse_store

    spec = parse_store(args.location, endpoint=args.endpoint, region=args.region)
    own = read_credentials(args.key, args.secret_file, "--secret-file")
    daemons = read_credentials(args.daemon_key, args.daemon_secret_file, "--daemon-secret-file")
    if (args.budget or args.every) and spec.kind != "arweave":
        raise UsageError("Only Arweave takes --budget and --every.")
    terms = memory_stores.parse_terms(args.budget, args.every)
    await session.unlock(owner)
    if spec.kind == "arweave":
        from corral.owner.memory.archive import FOR_GOOD

        cost = _cost(await memory_stores.quote(owner, spec, terms))
        _agree(args, "Pay for checkpoints on Arweave?", f"{cost}\n{FOR_GOOD}\n{untried(spec.kind)}")
    return _changed(await memory_stores.add(owner, args.name, spec, own, daemons, progress, terms))


async def _credit(owner: Owner, args: Namespace) -> Result:
    from corral.model.stores import CREDITS
    from corral.owner.memory import stores as memory_stores
    from corral.owner.memory.archive import FUNDING

    await session.unlock(owner)
    quote = await memory_stores.credit(owner, args.name)
    amounts = "credit", "per_gigabyte", "unsent", "spent", "budget"
    value = structs.asdict(quote) | {key: CREDITS.plain(getattr(quote, key)) for key in amounts}
    return Result(value, f"{_cost(quote)}\n{FUNDING}")


async def _send(owner: Owner, args: Namespace) -> Result:
    from corral.owner.memory import stores as memory_stores

    await session.unlock(owner)
    cost = _cost(await memory_stores.credit(owner, args.name))
    _agree(args, "Pay for the newest checkpoints now?", cost)
    done = await memory_stores.send_now(owner, args.name, progress)
    return _changed(done, ok=not done.warnings)


async def _list_stores(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.memory import stores as memory_stores

    stores = memory_stores.listed(owner)
    rows = ((each.name, each.kind, each.location, each.written_by) for each in stores)
    empty = "Only this computer keeps copies. Add a store with `corral store add`."
    notes = (f"{each.name}: {each.note}" for each in stores if each.note)
    text = table(["STORE", "KIND", "WHERE", "WRITTEN BY"], rows, empty)
    return Result(to_builtins(stores), "\n".join([text, *notes]))


async def _remove_store(owner: Owner, args: Namespace) -> Result:
    from corral.owner.memory import stores as memory_stores

    await session.unlock(owner)
    confirm(args, "Stop sending checkpoints there, and forget its credentials?")
    return _changed(await memory_stores.remove(owner, args.name, progress))


def _of_checkpoint(verb: Parser) -> None:
    verb.add_argument("--checkpoint", metavar="ID", help="default: the newest that has a copy")


def add(verbs: Verbs) -> None:
    verb = verbs.add(
        "backup",
        session.with_owner(_backup),
        "make a checkpoint now, or export one for stock age, zstd and tar",
        "corral backup scout",
        "corral backup export scout scout.tar.zst.age --key-file key.txt",
        "corral backup export scout scout.tar.zst.age --recipient age1... --checkpoint 1-42",
    )
    verb.usage = "corral backup AGENT\n       corral backup export AGENT FILE [options]"
    verb.add_argument("words", nargs="+", metavar="AGENT")
    _of_checkpoint(verb)
    verb.add_argument("--recipient", metavar="AGE1", help="seal the export to this age key")
    verb.add_argument("--key-file", metavar="FILE", help="or write the key that opens it here")
    _add_memory(verbs.group("memory", "look into checkpoints, and get files back"))
    _add_stores(verbs.group("store", "choose where checkpoints go"))


def _add_memory(memory: Verbs) -> None:
    made = {}
    for name, handler, summary, example in (
        ("list", _list, "list an agent's checkpoints and their copies", ""),
        ("files", _files, "list a folder of a checkpoint", "notes --checkpoint 1-42"),
        ("show", _show, "print the start of a file in a checkpoint", "notes/plan.md"),
        ("diff", _diff, "list what differs between two checkpoints", "1-40 1-42"),
        ("restore", _restore, "get one file back", "notes/plan.md --into-workspace"),
        ("drill", _drill, "restore into a scratch folder, and verify every copy", ""),
        ("sync", _sync, "mirror, read the stores and thin, as the open window does", ""),
    ):
        example = f"corral memory {name} scout {example}".strip()
        made[name] = memory.add(name, session.with_owner(handler), summary, example)
        made[name].add_argument("agent", metavar="AGENT", nargs="?" if name == "sync" else None)
    made["files"].add_argument("folder", metavar="FOLDER", nargs="?", default="")
    made["diff"].add_argument("before", metavar="ID")
    made["diff"].add_argument("after", metavar="LATER_ID", nargs="?", help="default: the newest")
    for name in ("show", "restore"):
        made[name].add_argument("path", metavar="PATH")
    for name in ("files", "show", "restore"):
        _of_checkpoint(made[name])
    where = made["restore"].add_mutually_exclusive_group()
    where.add_argument("--to", default=".", metavar="PATH", help="on this computer; default: here")
    where.add_argument("--into-workspace", action="store_true", help="back on the agent's machine")


def _add_stores(store: Verbs) -> None:
    run = session.with_owner
    verb = store.add(
        "add",
        run(_add_store),
        "add a folder, an S3 bucket, an IPFS or Logos Storage node, or Arweave, for every agent",
        "corral store add disk /mnt/backup/corral",
        "corral store add cloud s3://bucket/corral --key ID --secret-file secret "
        "--daemon-key ID2 --daemon-secret-file secret2",
        "corral store add node https://ipfs.example --secret-file token --daemon-secret-file add",
        "corral store add logos https://node.example/api/storage/v1",
        "corral store add forever arweave --budget 0.5 --every 1d",
    )
    verb.add_argument("name", metavar="NAME")
    verb.add_argument("location", metavar="WHERE")
    verb.add_argument("--endpoint", default="", metavar="URL", help="for S3 outside Amazon")
    verb.add_argument("--region", default="")
    verb.add_argument("--key", default="", metavar="ID", help="yours: it reads, lists and deletes")
    verb.add_argument("--secret-file", metavar="FILE", help="its secret, password or token")
    verb.add_argument("--daemon-key", default="", metavar="ID", help="the daemons': it only adds")
    verb.add_argument("--daemon-secret-file", metavar="FILE", help="its secret, password or token")
    verb.add_argument(
        "--budget", default="", metavar="CREDITS", help="Arweave: an agent's in 30 days; default: 1"
    )
    verb.add_argument("--every", default="", metavar="TIME", help="Arweave: default: 1d")
    for name, handler, summary in (
        ("credit", _credit, "show Arweave's paying address, its credit and the cost"),
        ("send", _send, "send the newest checkpoints to Arweave now, due or not"),
    ):
        verb = store.add(name, run(handler), summary, f"corral store {name} forever")
        verb.add_argument("name", metavar="NAME")
    store.add("list", run(_list_stores), "list the stores", "corral store list")
    verb = store.add("remove", run(_remove_store), "stop using a store", "corral store remove disk")
    verb.add_argument("name", metavar="NAME")
