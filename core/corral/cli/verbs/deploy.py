"""deploy, deployment, upgrade, remove, doctor."""

from argparse import BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from corral.cli import limit_options, session
from corral.cli.terminal import (
    Parser,
    Result,
    Verbs,
    ask,
    confirm,
    fields,
    interactive,
    note,
    progress,
    table,
)
from corral.cli.verbs.leases import add_terms, cost_lines, given_terms
from corral.model.errors import CorralError
from corral.owner.context import Owner

if TYPE_CHECKING:
    from contextlib import aclosing

    from corral.hosts.interface import Host
    from corral.owner.deploy.deploying import Review
    from corral.owner.deploy.upkeep import Removed
    from corral.protocol.computer import HarnessSettings


def opened_host(owner: Owner, args: Namespace, address: str, python: str) -> "aclosing[Host]":
    from corral.hosts.loader import Prompts
    from corral.owner.leases.renting import open_host

    async def trust(host: str, fingerprint: str) -> bool:
        """--yes never answers this."""
        if args.host_key:
            given = args.host_key.strip().rstrip("=")
            if fingerprint.removeprefix("SHA256:") == given.rpartition(":")[2]:
                return True
            raise CorralError(
                "wrong_host_key",
                f"{host} has the key {fingerprint}, not the one that you gave. Nothing was sent. "
                "Check the address, and ask the host's provider for its fingerprint.",
            )
        if not interactive():
            raise CorralError(
                "unknown_host_key",
                f"{host} is new here, and has the key {fingerprint}. Nothing was sent. Compare "
                "that with what its provider shows, then give it with --host-key.",
            )
        note(f"{host} is new here. Its key's fingerprint is\n\n  {fingerprint}\n")
        return ask("Is that what its provider shows? [y/N] ").strip().lower() in ("y", "yes")

    async def secret(prompt: str) -> str | None:
        from getpass import getpass

        given = session.given_passphrase("CORRAL_SUDO_PASSWORD_FILE")
        return getpass(prompt) if given is None and interactive() else given

    return open_host(owner, address, Prompts(trust, secret), python, given_terms(args, address))


def _harness(args: Namespace) -> "HarnessSettings":
    from corral.owner.computer import parse_preset, parse_variables
    from corral.protocol.computer import HarnessSettings, Preset

    variables = session.read_text(args.env_file, "--env-file") if args.env_file else ""
    preset = Preset.CUSTOM if args.command else Preset.NONE
    return HarnessSettings(
        preset=parse_preset(args.harness) if args.harness else preset,
        command=args.command,
        environment={**parse_variables(variables)},
    )


async def _deploy(owner: Owner, args: Namespace) -> Result:
    from corral.hosts.leasing import landlord_of
    from corral.owner.deploy import deploying
    from corral.owner.deploy.records import Funding, Plan
    from corral.owner.memory import stores

    network = owner.network(args.network or owner.store.settings.network)
    limits = limit_options.read(args, network)
    harness = _harness(args)
    async with opened_host(owner, args, args.host, args.python) as host:
        await session.unlock(owner)
        folder = Path(args.folder).expanduser().resolve().name if args.folder else ""
        pixi, landlord = args.pixi, landlord_of(host.address)
        if pixi is None and not landlord and interactive() and not args.yes:
            question = "Install pixi, so that the agent can add packages without root? [y/N] "
            pixi = ask(question).strip().lower() in ("y", "yes")
        alone = args.without_store
        if not alone and interactive() and not args.yes and stores.wants_one(owner, host.address):
            question = (
                "You have no store, so its memory would be kept on this computer alone. Go on?"
            )
            alone = ask(f"{question} [y/N] ").strip().lower() in ("y", "yes")
        usual = landlord.name if landlord else host.address.rpartition("@")[2]
        plan = Plan(
            name=(folder or usual) if args.name is None else args.name,
            network=network.name,
            limits=limits,
            folder=args.folder,
            funding=tuple(Funding(*each) for each in args.fund),
            relay=args.relay,
            pixi=bool(pixi),
            without_store=alone,
        )
        progress("Checking")
        return await _carry_out(
            owner, args, host, await deploying.review(owner, host, plan, harness)
        )


async def _resume(owner: Owner, args: Namespace) -> Result:
    from corral.owner.deploy import deploying

    deployment = deploying.find(owner, args.name)
    await session.unlock(owner)
    async with opened_host(owner, args, deployment.host, deployment.python) as host:
        review = await deploying.review_again(owner, host, deployment)
        return await _carry_out(owner, args, host, review)


async def _carry_out(owner: Owner, args: Namespace, host: "Host", review: "Review") -> Result:
    import asyncio

    from corral.owner.deploy import deploying

    plan = review.deployment.plan
    network = owner.network(plan.network)
    if review.steps:
        limits = [
            (a.symbol, plan.limits[a.id].describe(a)) for a in network.assets if a.id in plan.limits
        ]
        details = [
            ("Harness", review.harness.command or review.harness.preset),
            ("Folder", plan.folder),
            ("Relay", plan.relay),
            *(limits or [("Limits", "none, so every payment asks you")]),
            ("Funding", ", ".join(f"{each.amount} {each.asset}" for each in plan.funding)),
            *(("Note", each) for each in review.notes),
        ]
        real = "" if network.testnet else ", with real money and an unaudited contract"
        question = f"Deploy {plan.name} to {host.address}, on {network.label}{real}?"
        confirm(args, cost_lines(args, review.quote) + question, fields(details))

    def numbered(step: str) -> None:
        progress(f"[{review.steps.index(step) + 1}/{len(review.steps)}] {step}")

    try:
        done = await deploying.deploy(owner, host, review, numbered)
    except asyncio.CancelledError:
        note(deploying.left_standing(owner, review.deployment.slot))
        raise
    wallet = owner.wallet(done.agent.id, network.name)
    shown = {
        "name": done.agent.name,
        "host": done.host,
        "network": network.name,
        "wallet": wallet.address,
        "workspace": done.agent.info.workspace,
    }
    text = fields((label.capitalize(), value) for label, value in shown.items())
    parts = [text, *done.notes]
    if review.steps and not plan.funding:
        parts.append(
            f"Next: send its wallet what it may spend, and some {network.coin.symbol} for its "
            "fees, or use `corral fund`."
        )
    return Result(shown | {"notes": done.notes}, "\n\n".join(parts))


async def _list(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.deploy import records as deploy_records

    rows = [
        {"name": each.plan.name, "host": each.host, "stage": each.stage, "trouble": each.trouble}
        for each in deploy_records.unfinished(owner)
    ]
    lines = [list(row.values()) for row in rows]
    return Result(
        rows, table(["NAME", "HOST", "STAGE", "WHY IT STOPPED"], lines, "None is unfinished.")
    )


def _removed(removed: "Removed") -> Result:
    withdrawn = [
        {
            "network": each.network,
            "amount": each.asset.plain(each.amount),
            "asset": each.asset.symbol,
        }
        for each in removed.withdrawn
    ]
    shown = {
        "name": removed.name,
        "withdrawn": withdrawn,
        "kept_at": removed.kept_at or None,
        "notes": removed.notes,
    }
    return Result(shown, "\n".join([f"Removed {removed.name}.", *removed.notes]))


async def _abandon(owner: Owner, args: Namespace) -> Result:
    from corral.owner.deploy import deploying
    from corral.owner.deploy import upkeep as deploy_upkeep

    deployment = deploying.find(owner, args.name)
    await session.unlock(owner)
    confirm(args, f"Abandon the deployment of {deployment.plan.name} on {deployment.host}?")
    if args.leave_host:
        return _removed(await deploy_upkeep.abandon(owner, None, deployment))
    async with opened_host(owner, args, deployment.host, deployment.python) as host:
        return _removed(await deploy_upkeep.abandon(owner, host, deployment, progress))


async def _upgrade(owner: Owner, args: Namespace) -> Result:
    from corral.owner.deploy import upkeep as deploy_upkeep

    agent = session.named(owner, args.agent)
    place = deploy_upkeep.placement(owner, agent.id)
    await session.unlock(owner)
    confirm(args, f"Upgrade {agent.name} on {place.host}? Its harness restarts.")
    async with opened_host(owner, args, place.host, place.python) as host:
        done = await deploy_upkeep.upgrade(owner, host, agent.id, progress)
    return Result({"name": done.name, "build": done.build, "changed": done.changed}, done.summary)


async def _remove(owner: Owner, args: Namespace) -> Result:
    from corral.owner.deploy import upkeep as deploy_upkeep

    agent = session.named(owner, args.agent)
    place = deploy_upkeep.placement(owner, agent.id)
    await session.unlock(owner)
    choices = {"withdraw": args.withdraw, "delete_workspace": args.delete_workspace}
    effects = await deploy_upkeep.review_removal(owner, agent.id, **choices)
    confirm(args, f"Remove {agent.name} from {place.host}?", "\n".join(effects))
    async with opened_host(owner, args, place.host, place.python) as host:
        return _removed(await deploy_upkeep.remove(owner, host, agent.id, progress, **choices))


async def _doctor(owner: Owner, _args: Namespace) -> Result:
    from contextlib import suppress

    import msgspec

    from corral.owner.doctor import examining

    if owner.store.agents():
        with suppress(CorralError):  # the findings say what that leaves unchecked
            await session.device(owner)
    findings = await examining.examine(owner)
    lines = [(each.level, each.subject, f"{each.message} {each.remedy}") for each in findings]
    text = f"{table(['', 'WHAT', 'FINDING'], lines)}\n\n{examining.summary(findings)}"
    return Result(msgspec.to_builtins(findings), text, ok=examining.healthy(findings))


def _add_deploy(verbs: Verbs) -> Parser:
    verb = verbs.add(
        "deploy",
        session.with_owner(_deploy),
        "turn a server or a lease into a supervised, funded, paired agent",
        "corral deploy me@server --name scout --harness hermes --limit USDC 50 200",
        "corral deploy local --folder ./bot --command 'python3 bot.py' --fund 100 USDC",
        "corral deploy akash --name scout --harness hermes --max-price 0.50",
    )
    verb.add_argument(
        "host",
        metavar="HOST",
        help="user@host[:port], an SSH alias, `local`, `akash` or `evernode[:HOST]`",
    )
    verb.add_argument("--name", help="default: that of the folder, or else of the host")
    limit_options.add(verb)
    verb.add_argument(
        "--fund",
        nargs=2,
        action="append",
        default=[],
        metavar=("AMOUNT", "ASSET"),
        help="pay this into the wallet from your own address",
    )
    verb.add_argument("--harness", metavar="PRESET", help="hermes, openclaw or custom")
    verb.add_argument("--command", default="", help="a shell line that runs the harness")
    verb.add_argument("--env-file", metavar="FILE", help="NAME=value lines for the harness")
    verb.add_argument("--folder", default="", help="copy this folder into the workspace")
    verb.add_argument("--relay", default="", metavar="NAME", help="reach it through this relay")
    verb.add_argument(
        "--pixi", action=BooleanOptionalAction, help="install pixi, for packages without root"
    )
    verb.add_argument(
        "--without-store", action="store_true", help="keep its checkpoints on this computer alone"
    )
    verb.add_argument("--python", default="", metavar="PATH", help="default: the host's own")
    add_terms(verb)
    return verb


def add(verbs: Verbs) -> None:
    run = session.with_owner
    deploy = _add_deploy(verbs)

    group = verbs.group("deployment", "list, resume or abandon unfinished deployments")
    group.add("list", run(_list), "list unfinished deployments", "corral deployment list")
    example = "corral deployment resume scout"
    resume = group.add("resume", run(_resume), "go on from where one stopped", example)
    example = "corral deployment abandon scout"
    abandon = group.add("abandon", run(_abandon), "undo one, and take back its funding", example)
    abandon.add_argument(
        "--leave-host", action="store_true", help="only drop it from the list: the host is gone"
    )
    for verb in (resume, abandon):
        verb.add_argument("name", metavar="NAME")

    summary = "run this version of Corral on an agent's host"
    upgrade = verbs.add("upgrade", run(_upgrade), summary, "corral upgrade scout")
    summary = "take an agent off its host, keeping its funds and its workspace"
    remove = verbs.add("remove", run(_remove), summary, "corral remove scout --withdraw")
    for verb in (upgrade, remove):
        verb.add_argument("agent", metavar="AGENT")
    remove.add_argument("--withdraw", action="store_true", help="send its funds to your address")
    remove.add_argument("--delete-workspace", action="store_true", help="for good")
    for verb in (deploy, resume, abandon, upgrade, remove):
        verb.add_argument(
            "--host-key", metavar="SHA256:…", help="trust a new host if it has this fingerprint"
        )

    summary = "name what is wrong with this set-up, and how to mend it"
    verbs.add("doctor", run(_doctor), summary, "corral doctor")
