"""device: join, add, list, revoke, sync."""

import time
from argparse import Namespace
from pathlib import Path

from corral.cli import session
from corral.cli.terminal import Result, UsageError, Verbs, confirm, interactive, progress, table
from corral.cli.verbs.keys import new_passphrase, typed_words
from corral.model.errors import CorralError
from corral.owner.context import Owner


def _compare(args: Namespace, check: str, question: str) -> None:
    """--yes alone is not enough: the comparison is all that tells whose code or file this is."""
    from corral.owner import joining

    if args.check:
        joining.require_same(check, args.check)
    elif args.yes or not interactive():
        raise UsageError("Give --check, with the check value that your other computer shows.")
    else:
        confirm(args, f"Does your other computer show exactly {check}? If so, {question}")


async def _join(owner: Owner, args: Namespace) -> Result:
    import platform

    from corral.owner import joining

    vault = joining.waiting_room(owner)
    if not args.invitation:
        passphrase = new_passphrase(args, "CORRAL_PASSPHRASE_FILE")
        applicant = await joining.apply(owner, args.name or platform.node(), passphrase)
        text = (
            f"On the computer that has your words, run:\n\n  corral device add {applicant.code}\n\n"
            f"It must show this check value: {applicant.check}\n"
            "Then bring its invitation here, and run `corral device join FILE`."
        )
        return Result({"code": applicant.code, "check": applicant.check}, text)
    passphrase = session.current_passphrase(owner, vault) if vault.exists else None
    invitation = await joining.read_invitation(owner, args.invitation.expanduser(), passphrase)
    _compare(args, invitation.check, "join?")
    await joining.accept(owner, invitation, passphrase)
    address, agents = invitation.fleet.address, [each.name for each in owner.store.agents()]
    text = f"Joined the fleet of {address}. This computer can watch, deny and freeze."
    return Result({"id": invitation.device.id, "address": address, "agents": agents}, text)


async def _add(owner: Owner, args: Namespace) -> Result:
    from corral.owner import joining

    applicant = joining.Applicant.parse("".join(args.code))
    await session.unlock(owner)
    owner.keys.need_owner()
    _compare(args, applicant.check, f"let {applicant.name} watch, deny and freeze?")
    file = (args.out or Path(joining.file_name(applicant))).expanduser()
    added = await joining.admit(owner, applicant, file, progress)
    lines = [
        f"Added {applicant.name}. Take {file} there, and run `corral device join FILE`.",
        f"It must show this check value: {added.check}",
        *added.ledgers,
    ]
    shown = {"id": added.id, "invitation": str(file), "check": added.check}
    return Result(shown | {"ledger_problems": added.ledgers}, "\n".join(lines))


async def _add_words(owner: Owner, args: Namespace) -> Result:
    if owner.keys.vault.has_words:
        raise CorralError("has_words", "This computer has your words already. Nothing was changed.")
    passphrase = session.current_passphrase(owner)
    await owner.keys.unlock(passphrase)
    await owner.keys.reseal(typed_words(args), passphrase)
    return Result({"has_words": True}, "This computer now has your words, and can do everything.")


async def _list(owner: Owner, _args: Namespace) -> Result:
    from corral.owner import devices

    await session.for_tightening(owner)
    await devices.ask_around(owner)
    rows, lines = [], []
    for each in devices.listed(owner):
        device = each.certificate
        added = time.strftime("%Y-%m-%d", time.gmtime(device.issued))
        lines.append((device.id[:8], device.name, added, each.state, each.note))
        rows.append(
            {"id": device.id, "name": device.name, "added": added, "state": each.state}
            | {"queued_for": each.heard.queued if each.heard else [], "ledgers": each.ledgers}
        )
    return Result(rows, table(["ID", "NAME", "ADDED", "STATE", ""], lines))


async def _revoke(owner: Owner, args: Namespace) -> Result:
    from corral.owner import devices

    await session.unlock(owner)
    owner.keys.need_owner()
    await devices.ask_around(owner)
    device = devices.find(owner, args.device)
    confirm(args, f"Revoke {device.name} ({device.id[:8]}) for good?")
    heard, troubles = await devices.revoke(owner, device, progress)
    shown = {"id": device.id, "acknowledged": heard.acknowledged, "queued_for": heard.queued}
    lines = [f"Revoked {device.name}. {heard.summary}", *troubles, devices.AFTER_REVOKING]
    return Result(shown | {"ledger_problems": troubles}, "\n".join(lines))


async def _sync(owner: Owner, args: Namespace) -> Result:
    from corral.owner import devices, joining

    await session.unlock(owner)
    if args.source:
        await joining.update(owner, args.source.expanduser())
    await devices.ask_around(owner)
    troubles = await devices.sync(owner, progress, top_up=True)
    if args.out:
        joining.invite(owner, args.out.expanduser())
    agents = [agent.name for agent in owner.store.agents()]
    wrote = f" On the other, run `corral device sync --from {args.out.name}`." if args.out else ""
    lines = [f"Agents that this computer knows: {len(agents)}.{wrote}", *troubles]
    return Result(
        {"agents": agents, "ledger_problems": troubles}, "\n".join(lines), ok=not troubles
    )


def add(verbs: Verbs) -> None:
    run, device = session.with_owner, verbs.group("device", "add, list or revoke your computers")

    examples = "corral device join --name Travel", "corral device join invitation-Travel.corral"
    join = device.add("join", run(_join), "make this a second computer of yours", *examples)
    join.add_argument(
        "invitation", metavar="FILE", nargs="?", type=Path, help="the invitation, once you have it"
    )
    join.add_argument("--name", help="what your list of devices calls this computer")
    join.add_argument("--keyring", action="store_true", help="seal by the system keyring alone")

    summary = "let another computer watch, deny and freeze"
    admit = device.add("add", run(_add), summary, "corral device add corraldevice_k3f…")
    admit.add_argument("code", metavar="CODE", nargs="+", help="from `corral device join` there")
    admit.add_argument("--out", metavar="FILE", type=Path, help="where to write the invitation")
    for verb in (join, admit):
        verb.add_argument("--check", metavar="VALUE", help="what the other computer shows")

    summary = "give this second computer your words, so that it can approve"
    verb = device.add("add-words", run(_add_words), summary, "corral device add-words")
    verb.add_argument("--words-file", metavar="FILE", help="read them from FILE")

    device.add("list", run(_list), "list your computers", "corral device list")
    summary = "shut a device out of every daemon and wallet"
    verb = device.add("revoke", run(_revoke), summary, "corral device revoke Travel")
    verb.add_argument("device", metavar="DEVICE", help="its name, or the start of its id")

    summary = "bring your other computers up to date, and top up their fees"
    examples = "corral device sync", "corral device sync --out fleet.corral"
    verb = device.add("sync", run(_sync), summary, *examples)
    verb.add_argument("--out", metavar="FILE", type=Path, help="also write the news to a file")
    verb.add_argument("--from", dest="source", metavar="FILE", type=Path, help="read such a file")
