"""registry install, finalize, register, confirm, succeed, list and show; remarks show, restore."""

from argparse import Namespace
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins

from corral.cli import session, terminal
from corral.cli.terminal import Parser, Result, Verbs, confirm, fields, progress, table
from corral.model.networks import XAH
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.model.registry import Entry, Registry, Remembered


def _json(value: "Entry | Registry") -> dict[str, Any]:
    shown: dict[str, Any] = to_builtins(value) | {"fee": XAH.plain(value.fee)}
    if entries := getattr(value, "entries", None):
        shown["entries"] = [_json(entry) for entry in entries]
    return shown


def _registry(found: "Registry", more: str = "") -> Result:
    facts = fields([("Registry", found.address), ("Fee", XAH.show(found.fee))])
    return Result(_json(found), "\n\n".join(filter(None, (f"{facts}\n{found.trust}", more))))


def _entry(entry: "Entry", found: "Registry | None" = None) -> Result:
    facts = [
        ("Name", entry.name),
        ("Agent", entry.agent),
        ("Owner", entry.owner),
        ("Ownership", entry.ownership),
        ("Token", entry.token),
        ("Entered", f"in ledger {entry.ledger}, for {XAH.show(entry.fee)}"),
        ("Says (unverified)", entry.descriptor),
        ("Registry", found and f"{found.address}. {found.trust}"),
    ]
    return Result(_json(entry) | ({"registry": _json(found)} if found else {}), fields(facts))


async def _install(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import registry

    fee = XAH.parse(args.fee) if args.fee else registry.DEFAULT_FEE
    await session.unlock(owner)
    cost = XAH.show(await registry.install_cost(owner, args.network))
    question = f"Install a registry for about {cost}?"
    confirm(args, f"{question} {registry.PERMANENCE}" if args.permanent else question)
    found = await registry.install(owner, args.network, fee, progress)
    # --yes never answers this offer: it cannot be undone.
    offered = not args.permanent and not args.yes and not args.json
    if args.permanent or (offered and _agrees(f"Installed. {registry.PERMANENCE}")):
        return _registry(await registry.make_permanent(owner, found.address, found.network))
    return _registry(
        found, f"To disable that key for good: corral registry finalize {found.address}"
    )


def _agrees(question: str) -> bool:
    return terminal.ask(f"{question} [y/N] ").strip().lower() in ("y", "yes")


async def _finalize(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import registry

    await session.unlock(owner)
    confirm(args, registry.PERMANENCE)
    return _registry(await registry.make_permanent(owner, args.registry, args.network))


async def _register(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import registry

    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    quote = await registry.quote(owner, agent.id, args.registry, args.about, args.network)
    confirm(args, f"Register {agent.name}?", quote.summary)
    return _entry(await registry.register(owner, quote, progress))


async def _confirm(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import registry

    await session.unlock(owner)
    found, entry = await registry.look_up(owner, args.agent, args.registry, args.network)
    confirm(args, "Say in public that this agent is yours?", _entry(entry, found).text)
    return _entry(await registry.confirm(owner, entry.agent, found.address, found.network))


async def _succeed(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import registry

    await session.unlock(owner)
    confirm(args, f"Name {args.successor} the successor of {args.agent}, for good?")
    return _entry(await registry.name_successor(owner, args.agent, args.successor, args.network))


async def _list(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import registry

    found = await registry.browse(owner, args.registry, args.network)
    rows = [(e.agent, e.owner, e.status, terminal.clip(e.descriptor)) for e in found.entries]
    listed = table(["AGENT", "OWNER", "OWNERSHIP", "SAYS (UNVERIFIED)"], rows, "No agents yet.")
    left_out = f"\nRecords that Corral cannot read: {found.unreadable}." if found.unreadable else ""
    return _registry(found, listed + left_out)


async def _show(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import registry

    found, entry = await registry.look_up(owner, args.agent, args.registry, args.network)
    return _entry(entry, found)


def _memory_json(memory: "Remembered") -> dict[str, Any]:
    return {**to_builtins(memory), "pointer": memory.pointer.hex()}


async def _remarks(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import remarks

    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    memory = await remarks.read(owner, agent.id, args.network)
    rows = [
        (name, "sealed" * (name in memory.sealed), text) for name, text in memory.values.items()
    ]
    listed = "\n".join(
        fields([(f"{name} {mark}".strip(), text or '""')]) for name, mark, text in rows
    )
    room = f"About {memory.free} bytes are free."
    return Result(_memory_json(memory), f"{listed or 'No values yet.'}\n\n{room}")


async def _restore(owner: Owner, args: Namespace) -> Result:
    from corral.owner.xahau import remarks

    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    offer = await remarks.last_good(owner, agent.id, args.network)
    question = "Write that state back?" if offer.trouble else "Clear any foreign Remarks?"
    confirm(args, question, offer.summary)
    offer = await remarks.restore(owner, agent.id, args.network)
    value = _memory_json(offer.memory) | {"restored": bool(offer.trouble)}
    return Result(value, offer.summary + " It has been written back." * bool(offer.trouble))


def add(verbs: Verbs) -> None:
    groups = {
        "registry": verbs.group("registry", "agents' public identities on Xahau"),
        "remarks": verbs.group("remarks", "what an agent keeps on its Xahau token"),
    }

    def verb(
        example: str, handler: Callable[[Owner, Namespace], Awaitable[Result]], summary: str
    ) -> Parser:
        group, name = example.split()[:2]
        made = groups[group].add(name, session.with_owner(handler), summary, f"corral {example}")
        made.add_argument("--network", help="a Xahau network")
        return made

    where: dict[str, Any] = {
        "default": "",
        "metavar": "REGISTRY",
        "help": "its address; by default, your latest",
    }
    either = "the name of an agent of yours, or any agent's address"

    made = verb("registry install --fee 2", _install, "install a registry of your own")
    made.add_argument("--fee", metavar="XAH", help="for each entry (default 1)")
    made.add_argument("--permanent", action="store_true", help="disable its master key for good")
    made = verb("registry finalize ADDRESS", _finalize, "disable a registry's master key for good")
    made.add_argument("registry", metavar="REGISTRY", help="its address")
    example = 'registry register scout --about "Finds things out"'
    made = verb(
        example, _register, "give an agent its identity token, and confirm that it is yours"
    )
    made.add_argument("agent", metavar="AGENT")
    made.add_argument("--about", default="", metavar="TEXT", help="a public description")
    made.add_argument("--registry", **where)
    for example, handler, summary in (
        ("registry confirm ADDRESS", _confirm, "confirm an agent's claim that you own it"),
        ("registry show scout", _show, "look an agent up"),
    ):
        made = verb(example, handler, summary)
        made.add_argument("agent", metavar="AGENT", help=either)
        made.add_argument("--registry", default="", help="by default, the one that holds its token")
    made = verb("registry succeed scout ranger", _succeed, "name an agent's successor, for good")
    made.add_argument("agent", metavar="AGENT", help=either)
    made.add_argument("successor", metavar="SUCCESSOR", help=either)
    made = verb("registry list", _list, "list the agents in a registry")
    made.add_argument("registry", nargs="?", **where)

    made = verb("remarks show scout", _remarks, "show an agent's memory on the ledger")
    made.add_argument("agent", metavar="AGENT")
    made = verb("remarks restore scout", _restore, "write the last good state of that memory back")
    made.add_argument("agent", metavar="AGENT")
