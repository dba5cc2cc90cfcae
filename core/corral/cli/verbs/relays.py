"""relay add, list, remove and use."""

from argparse import Namespace
from typing import TYPE_CHECKING

from msgspec import to_builtins

from corral.cli import session
from corral.cli.relay_options import add_relay_options, given_relay
from corral.cli.terminal import Result, UsageError, Verbs, clip, confirm, progress, table
from corral.model.errors import CorralError
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.owner.relays import Listed


def _table(relays: "list[Listed]") -> str:
    rows = table(
        ["RELAY", "KIND", "SERVERS", "TLS", "LOGIN", "AGENTS"],
        (
            (
                relay.name,
                relay.kind,
                ", ".join(relay.servers),
                "yes" if relay.tls else "no",
                relay.login,
                clip(", ".join(relay.agents)) or None,
            )
            for relay in relays
        ),
        "No relays yet. Add one with `corral relay add`.",
    )
    notes = (
        f"On {relay.name}, each agent uses the node at {relay.agent_node}, as its machine sees it."
        f"\n{relay.untried}"
        for relay in relays
        if relay.agent_node
    )
    return "\n\n".join([rows, *notes])


async def _add(owner: Owner, args: Namespace) -> Result:
    from corral.channel.relays import logos_relay
    from corral.owner import relays

    relay = given_relay(args)
    if args.agent_node:
        if not relay.node:
            raise UsageError("--agent-node goes with a Logos Messaging node, http://HOST:PORT.")
        relay = logos_relay(relay.node, args.agent_node)
    await session.unlock(owner)
    try:
        added = await relays.add(owner, args.name, relay)
    except CorralError as error:
        if relay.node or error.code != "relay_unreachable":
            raise
        hint = "If it is a Logos Messaging node, write it as http://HOST:PORT."
        raise CorralError(error.code, f"{error.message} {hint}", error.detail) from None
    return Result(to_builtins(added), _table([added]))


async def _list(owner: Owner, _args: Namespace) -> Result:
    from corral.owner import relays

    await session.device(owner)
    listed = relays.listed(owner)
    return Result(to_builtins(listed), _table(listed))


async def _remove(owner: Owner, args: Namespace) -> Result:
    from corral.owner import relays

    await session.unlock(owner)
    confirm(args, "Forget this relay and its credentials?")
    removed = relays.remove(owner, args.name)
    return Result(to_builtins(removed), f"Removed {removed.name}.")


async def _use(owner: Owner, args: Namespace) -> Result:
    from corral.owner import relays

    if args.direct == (args.relay is not None):
        raise UsageError("Name a relay or give --direct. See `corral relay use --help`.")
    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    done = await relays.use(owner, agent.id, args.relay, progress, args.agent_node)
    value = {"name": agent.name, "route": done.agent.route, "warning": done.warning or None}
    return Result(value, f"{done.summary}\n{done.warning}".strip())


def add(verbs: Verbs) -> None:
    run = session.with_owner
    relay = verbs.group("relay", "reach agents that have no way in, through NATS or Logos")
    verb = relay.add(
        "add",
        run(_add),
        "add a relay, or change one",
        "corral relay add home n1.example n2.example --user corral --password-file password",
        "corral relay add cloud tls://nats.example:4222 --creds corral.creds",
        "corral relay add logos http://127.0.0.1:8645",
    )
    verb.add_argument("name", metavar="NAME")
    add_relay_options(verb)
    verb.add_argument(
        "--agent-node",
        default="",
        metavar="URL",
        help="each agent's own Logos node, as its machine sees it; default: http://127.0.0.1:8645",
    )
    relay.add("list", run(_list), "list the relays", "corral relay list")
    verb = relay.add("remove", run(_remove), "forget an unused relay", "corral relay remove home")
    verb.add_argument("name", metavar="NAME")
    verb = relay.add(
        "use",
        run(_use),
        "reach an agent through a relay, or directly again",
        "corral relay use scout home",
        "corral relay use scout --direct",
    )
    verb.add_argument("agent", metavar="AGENT")
    verb.add_argument("relay", metavar="RELAY", nargs="?")
    verb.add_argument(
        "--agent-node", default="", metavar="URL", help="its Logos node, if not the usual one"
    )
    verb.add_argument("--direct", action="store_true", help="as before it had a relay")
