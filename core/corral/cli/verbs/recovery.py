"""recover, move, pulse, starter."""

import sys
from argparse import Namespace
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING

from corral.cli import session
from corral.cli.terminal import (
    Parser,
    Result,
    UsageError,
    Verbs,
    ask,
    confirm,
    fields,
    interactive,
    progress,
)
from corral.cli.verbs import enclave
from corral.cli.verbs.agents import statuses
from corral.cli.verbs.deploy import opened_host
from corral.cli.verbs.leases import add_terms, cost_lines
from corral.cli.verbs.memory import read_credentials
from corral.model.errors import CorralError
from corral.model.life import Rhythm
from corral.model.text import parse_duration
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.hosts.interface import Host
    from corral.model.stores import Credentials
    from corral.owner.recovery.starter import Standing, Terms


def _host(
    owner: Owner, args: Namespace, address: str, python: str
) -> "AbstractAsyncContextManager[Host | None]":
    return opened_host(owner, args, address, python) if address else nullcontext()


def _without_terms(args: Namespace) -> Namespace:
    """For the host that is left: a price and a cap are for the new one."""
    return Namespace(host_key=args.host_key)


async def _recover(owner: Owner, args: Namespace) -> Result:
    from corral.owner.recovery import recovering

    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    async with _host(
        owner, args, *recovering.choose_host(owner, agent.id, args.host, args.python)
    ) as host:
        if args.abandon:
            confirm(args, f"Drop the unfinished recovery or move of {agent.name}?")
            done = await recovering.abandon(owner, host, agent.id)
            notes = done.notes
        else:
            choices = {"move": args.move, "force": args.force, "checkpoint": args.checkpoint}
            review = await recovering.review(owner, host, agent.id, progress=progress, **choices)
            if review.run:
                where = f" on {host.address}" if host and review.run.place else ""
                question = f"{'Move' if args.move else 'Recover'} {agent.name}{where}?"
                confirm(
                    args, f"{' '.join(review.notes)}\n{cost_lines(args, review.quote)}{question}"
                )
            done = await recovering.carry_out(
                owner, host, review, progress, partial(opened_host, owner, _without_terms(args))
            )
            notes = [*review.notes * done.changed, *done.notes]
    status = statuses(owner, [done.agent])[0]
    steps = [(step.label, f"{took:.2f} s") for step, took in done.seconds.items()]
    about = [("State", status["state"]), ("Home", status["home"]), ("Signer", status["signer"])]
    seconds = {step.value: round(took, 3) for step, took in done.seconds.items()}
    run = {"changed": done.changed, "summary": done.summary, "seconds": seconds, "notes": notes}
    text = "\n".join([done.summary, "", fields(about + steps), *[""] * bool(notes), *notes])
    return Result(status | {"recovery": run}, text)


async def _pulse(owner: Owner, args: Namespace) -> Result:
    from corral.owner.recovery import pulse as recovery_pulse

    agent = session.named(owner, args.agent)
    if args.every or args.stopped_after:
        every = parse_duration(args.every) if args.every else agent.rhythm.every
        after = args.stopped_after and parse_duration(args.stopped_after)
        rhythm = Rhythm(every, after or agent.rhythm.stopped_after).checked()
        await session.unlock(owner)
        price = await recovery_pulse.cost(owner, agent.id, rhythm)
        confirm(args, f"{price.summary} Give {agent.name} {rhythm.description}?")
        await recovery_pulse.set_rhythm(owner, agent.id, rhythm, progress)
    await session.catch_up(owner, [agent])
    await recovery_pulse.check(owner, [owner.agent(agent.id)], 20)
    agent, cost = owner.agent(agent.id), None
    with suppress(CorralError):  # the evidence says why
        cost = await recovery_pulse.cost(owner, agent.id)
    value = {
        "name": agent.name,
        "state": agent.life.value,
        "known_by": agent.evidence,
        "recoverable": agent.recoverable,
        "silence": agent.silence,
        "every": agent.rhythm.every,
        "stopped_after": agent.rhythm.stopped_after,
        "monthly_cost": cost and {"amount": cost.coin.plain(cost.month), "asset": cost.coin.symbol},
    }
    lines = [
        ("State", agent.life.value),
        ("How known", agent.evidence),
        ("Pulse", agent.rhythm.description),
        ("Cost", cost and cost.summary),
        ("Next", "`corral recover` brings it back." * agent.recoverable),
    ]
    return Result(value, fields(lines))


def _standing(owner: Owner, agent_id: str, standing: "Standing") -> Result:
    from corral.owner.recovery import sites as recovery_sites
    from corral.owner.recovery import starter

    value: dict[str, object] = {"name": owner.agent(agent_id).name, "armed": standing.armed}
    if not (named := standing.starter):
        return Result(value | {"starter": None}, standing.summary)
    coin = owner.network(recovery_sites.pulse_wallet(owner, agent_id).network).coin
    value |= {"starter": named.site.signer, "asset": coin.symbol, "bounty_to": named.bounty_to}
    value |= {"reserve": coin.plain(named.reserve), "bounty": coin.plain(named.bounty)}
    return Result(value, "\n\n".join([standing.summary, starter.TRUST, starter.WAITS]))


def _terms(args: Namespace) -> "Terms":
    from corral.owner.recovery.starter import Terms

    return Terms(args.reserve, args.bounty, args.bounty_to)


def _logins(args: Namespace) -> "dict[str, Credentials]":
    login = read_credentials(args.key, args.secret_file, "--secret-file")
    if bool(login) != bool(args.store):
        raise UsageError("--store and --secret-file go together.")
    return {" ".join(args.store.split()).lower(): login} if login else {}


async def _add_starter(owner: Owner, args: Namespace) -> Result:
    from corral.owner.recovery import recovering, starter

    agent, logins = session.named(owner, args.agent), _logins(args)
    await session.unlock(owner)
    found = await enclave.examined(owner, args)
    confirm(args, f"{starter.TRUST} {starter.WAITS}\nName a starter for {agent.name}?")
    if found:
        standing = await starter.name(owner, agent.id, found, _terms(args), logins, progress)
    elif args.host.strip():
        async with opened_host(
            owner, args, *recovering.choose_host(owner, agent.id, args.host, args.python)
        ) as host:
            standing = await starter.name(owner, agent.id, host, _terms(args), logins, progress)
    else:
        code = ask("Pairing code: ") if interactive() else sys.stdin.read(4096)
        standing = await starter.name(owner, agent.id, code, _terms(args), logins, progress)
    return _standing(owner, agent.id, standing)


async def _arm_starter(owner: Owner, args: Namespace) -> Result:
    from corral.owner.recovery import starter

    agent, logins = session.named(owner, args.agent), _logins(args)
    await session.unlock(owner)
    confirm(args, f"Arm the starter of {agent.name}?")
    standing = await starter.arm(owner, agent.id, _terms(args), logins, progress)
    return _standing(owner, agent.id, standing)


async def _show_starter(owner: Owner, args: Namespace) -> Result:
    from corral.owner.recovery import starter

    agent = session.named(owner, args.agent)
    await session.for_tightening(owner)
    return _standing(owner, agent.id, await starter.standing(owner, agent.id))


async def _remove_starter(owner: Owner, args: Namespace) -> Result:
    from corral.owner.recovery import starter

    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    confirm(args, f"Disarm and remove the starter of {agent.name}?")
    place = agent.starter.site.place if agent.starter else None
    async with _host(owner, args, *((place.host, place.python) if place else ("", ""))) as host:
        notes = await starter.dismiss(owner, host, agent.id, progress)
    text = " ".join([f"{agent.name} has no starter now.", *notes])
    return Result({"name": agent.name, "armed": False, "starter": None, "notes": notes}, text)


def _host_options(verb: Parser, about: str, *, required: bool = False) -> None:
    verb.add_argument("--host", default="", required=required, help=f"user@host or local; {about}")
    verb.add_argument("--python", default="", metavar="PATH", help="as for `corral deploy`")
    verb.add_argument("--host-key", metavar="SHA256:…", help="the fingerprint of a new host")


def _starter_verbs(verbs: Verbs) -> list[Parser]:
    run = session.with_owner
    group = verbs.group("starter", "let another machine restart an agent while you sleep")
    add = group.add(
        "add",
        run(_add_starter),
        "put a spare daemon on another machine, and arm it",
        "corral starter add scout --host me@spare --bounty 0.001",
        "ssh spare corral-agent pair --route me@spare | corral starter add scout --yes",
    )
    _host_options(add, "default: a running daemon, by its pairing code")
    enclave.add(group, add)
    summary = "arm it again, with new terms or today's stores"
    arm = group.add("arm", run(_arm_starter), summary, "corral starter arm scout --reserve 0.02")
    for verb in (add, arm):
        verb.add_argument("--reserve", default="", help="coin for the new daemon's fees")
        verb.add_argument("--bounty", default="", help="coin paid for a restart; at first none")
        verb.add_argument("--bounty-to", default="", metavar="ADDRESS", help="at first your own")
        verb.add_argument("--store", metavar="NAME", help="a store that needs a login to read")
        verb.add_argument("--key", default="", help="that login's access key or user")
        verb.add_argument("--secret-file", metavar="FILE", help="holds that login's secret")
    summary = "say whether one is armed, and what it is trusted with"
    show = group.add("show", run(_show_starter), summary, "corral starter show scout")
    summary = "disarm it and take it away"
    remove = group.add("remove", run(_remove_starter), summary, "corral starter remove scout")
    remove.set_defaults(host_key=None)
    return [add, arm, show, remove]


def add(verbs: Verbs) -> None:
    run = session.with_owner
    recover = verbs.add(
        "recover",
        run(_recover),
        "bring a stopped agent back from a checkpoint, or finish doing so",
        "corral recover scout --host me@new-server",
        "corral recover scout --force --checkpoint 1-40",
    )
    _host_options(recover, "or akash, or evernode; default: the one that it was on")
    recover.add_argument("--force", action="store_true", help="do not wait for missed beats")
    recover.add_argument(
        "--checkpoint", default="", metavar="ID", help="default: the newest; or `ledger`"
    )
    recover.add_argument("--abandon", action="store_true", help="drop an unfinished run")
    recover.set_defaults(move=False)

    summary = "move a living agent to another host, with nothing lost"
    move = verbs.add("move", run(_recover), summary, "corral move scout --host me@new-server")
    _host_options(move, "or akash, or evernode", required=True)
    add_terms(recover)
    add_terms(move)
    move.set_defaults(move=True, force=False, checkpoint="", abandon=False)

    pulse = verbs.add(
        "pulse",
        run(_pulse),
        "say whether an agent lives and what its pulse costs, or set the pace",
        "corral pulse scout",
        "corral pulse scout --every 30m --stopped-after 6h",
    )
    pulse.add_argument("--every", metavar="TIME", help="at first 10m")
    pulse.add_argument("--stopped-after", metavar="TIME", help="at first 3h")
    for verb in (recover, move, pulse, *_starter_verbs(verbs)):
        verb.add_argument("agent", metavar="AGENT")
