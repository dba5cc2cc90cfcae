"""signer, signature, sign: a hardware wallet, an offline signer or a Safe as the owner."""

import sys
import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from corral.cli import session
from corral.cli.terminal import Result, UsageError, Verbs, confirm, fields, note, progress, table
from corral.model.errors import CorralError
from corral.model.text import roughly
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.owner.signers.book import Signer, Signing
    from corral.owner.signers.reading import Reading
    from corral.owner.signers.receiving import Received


def _given(text: str) -> str:
    return sys.stdin.read(2**18) if text == "-" else text


def _key_json(signer: "Signer") -> dict[str, object]:
    return {name: getattr(signer, name) for name in ("name", "kind", "address", "for_new")}


def _signing_json(owner: Owner, signing: "Signing") -> dict[str, object]:
    return {
        "id": signing.id,
        "agent": owner.agent(signing.agent_id).name,
        "network": signing.network,
        "type": signing.typed.kind,
        "signer": signing.signer.name,
        "signed": signing.signed,
        "needed": signing.needed,
        "expires": int(signing.lapses),
    }


def _card(reading: "Reading") -> str:
    alerts = [(a.severity.name.title(), f"{a.text} {a.compare}".strip()) for a in reading.alerts]
    return fields([("Asks to", reading.headline), *reading.rows, *alerts])


async def _list(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.signers import book, managing

    known, shown = book.signers(owner), []
    words = {"name": book.WORDS, "kind": book.WORDS, "address": owner.keys.vault.owner_address}
    words_json = {**words, "for_new": not any(s.for_new and not s.chain_id for s in known)}
    for signer in None, *known:
        held = [f"{agent.name} ({w.network})" for agent, w in managing.owned(owner, signer)]
        shown.append((_key_json(signer) if signer else words_json) | {"wallets": held})
    rows = [
        (
            *(each["name"], each["kind"], each["address"], "yes" if each["for_new"] else ""),
            ", ".join(each["wallets"]),  # type: ignore[arg-type]
        )
        for each in shown
    ]
    text = table(("NAME", "KIND", "ADDRESS", "NEW WALLETS", "OWNS"), rows)
    return Result(shown, f"{text}\n\n{book.WORDS_STILL_HOLD}" if known else text)


async def _add(owner: Owner, args: Namespace) -> Result:
    from corral.model.untried import untried
    from corral.owner.signers import managing

    hardware = args.kind in ("trezor", "ledger")
    if hardware == bool(args.address):
        raise UsageError("Give an ADDRESS for `offline` and `safe`; a hardware wallet has its own.")
    await session.unlock(owner)
    if hardware:
        note(untried("hardware"))
    options = {"address": args.address, "account": args.account, "network": args.network}
    signer = await managing.add(owner, args.kind, args.name, **options, progress=progress)
    step = f'`corral signer hand "{signer.name}" --all` makes it the owner of your wallets.'
    return Result(_key_json(signer), f"Added {signer.name}, {signer.address}.\n{step}")


async def _remove(owner: Owner, args: Namespace) -> Result:
    from corral.owner.signers import book, managing

    await session.unlock(owner)
    if not (signer := book.named(owner, args.key)):
        raise CorralError("unknown_signer", "Your words cannot be removed. Name another key.")
    managing.remove(owner, signer)
    return Result(_key_json(signer), f"Removed {signer.name}.")


async def _hand(owner: Owner, args: Namespace) -> Result:
    from corral.owner.signers import book, managing

    if bool(args.agent) == args.all:
        raise UsageError("Name an agent, or give --all.")
    to, agent = book.named(owner, args.key), args.agent and session.named(owner, args.agent)
    await session.unlock(owner)
    what = f"the wallets of {agent.name}" if agent else "every EVM wallet"
    confirm(args, f"Hand {what} to {to.name if to else 'your 24 words'}?", managing.stakes(to))
    results = await managing.hand(owner, to, agent, args.network, progress)
    text = managing.after_handing(to, results, everything=args.all and not args.network)
    if any(each.waits for each in results):
        text += "\nNext: `corral signature export ID FILE`, and `corral signature add`."
    shown = [
        {
            "agent": each.agent.name,
            "network": each.network,
            "done": not each.waits,
            "signature": each.waits and _signing_json(owner, each.waits),
        }
        for each in results
    ]
    return Result(shown, text)


async def _waiting(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.signers import book

    waiting = book.waiting(owner)
    rows = [
        (
            *(each.id, owner.agent(each.agent_id).name, each.purpose, each.signer.name, each.tally),
            roughly(each.lapses - time.time()),
        )
        for each in waiting
    ]
    headings = "ID", "AGENT", "FOR", "KEY", "SIGNED", "EXPIRES IN"
    text = table(headings, rows, "Nothing waits for a signature.")
    return Result([_signing_json(owner, each) for each in waiting], text)


async def _export(owner: Owner, args: Namespace) -> Result:
    from corral.owner.signers import book
    from corral.owner.signers.papers import Paper

    signing = book.find(owner, args.id)
    paper = Paper.of(signing)
    shown = _signing_json(owner, signing) | {"typed_data": paper.content, "code": paper.code}
    if not args.file:
        return Result(shown, paper.code)
    paper.save(Path(args.file).expanduser())
    left = roughly(signing.lapses - time.time())
    step = f"Sign it with `corral sign` there, and bring the signature back within {left}."
    return Result(shown, f"Wrote {args.file}, for {signing.signer.name}.\n{step}")


async def _outcome(owner: Owner, received: "Received") -> Result:
    from corral.owner import approvals

    shown, text = _signing_json(owner, received.signing) | {"done": received.done}, received.summary
    if received.request:
        progress("Waiting for the ledger to confirm")
        request = await approvals.outcome(owner, received.request)
        name, network = owner.agent(request.agent_id).name, owner.network(received.signing.network)
        shown["spend"], text = request.to_json(name, network), f"Approved. It is {request.state}."
    return Result(shown, text)


async def _receive(owner: Owner, args: Namespace) -> Result:
    from corral.owner.signers import receiving

    given = _given(" ".join(args.signature))
    await session.unlock(owner)
    return await _outcome(owner, await receiving.receive(owner, given, progress))


async def _retry(owner: Owner, args: Namespace) -> Result:
    from corral.owner.signers import book, receiving

    signing = book.find(owner, args.id)
    await session.unlock(owner)
    return await _outcome(owner, await receiving.carry_out(owner, signing, progress))


async def _drop(owner: Owner, args: Namespace) -> Result:
    from corral.owner.signers import book, receiving

    signing = book.find(owner, args.id)
    return Result(_signing_json(owner, signing), receiving.drop(owner, signing))


async def _sign(owner: Owner, args: Namespace) -> Result:
    from corral.owner.signers import cosigning, papers

    paper = papers.read(_given(args.file))
    await session.unlock(owner)
    review = await cosigning.review(owner, paper, args.key)
    reading = review.reading
    if reading.severe and args.yes and not args.despite_warnings:
        remedy = "Nothing was signed. Check it, then add --despite-warnings."
        raise CorralError("needs_acknowledgement", f"{reading.severe[0].text} {remedy}")
    despite = ", despite the severe warning" if reading.severe else ""
    confirm(args, f"Sign this{despite}: {reading.headline}?", _card(reading))
    signature = await cosigning.sign(owner, review, acknowledged=True, progress=progress)
    shown = {"signature": signature, "address": review.address, "fields": reading.rows}
    step = "Whoever asked adds it with `corral signature add`."
    return Result(shown, f"{_card(reading)}\n\n" * args.yes + f"Signed. {step}\n{signature}")


def add(verbs: Verbs) -> None:
    run, key = session.with_owner, "its name in `corral signer list`"
    keys = verbs.group("signer", "let a hardware wallet, an offline key or a Safe own wallets")
    keys.add("list", run(_list), "list the keys, and what each owns", "corral signer list")
    examples = "corral signer add trezor", "corral signer add safe 0xSAFE --name board"
    verb = keys.add("add", run(_add), "add a stronger key", *examples)
    verb.add_argument("kind", type=str.lower, choices=("trezor", "ledger", "offline", "safe"))
    verb.add_argument("address", metavar="ADDRESS", nargs="?", default="", help="offline or safe")
    verb.add_argument("--name", default="", help="default: its kind")
    verb.add_argument("--account", type=int, default=0, help="on the device; the first is 0")
    verb.add_argument("--network", default="", help="the Safe's; default: that for new wallets")
    examples = "corral signer hand trezor --all", "corral signer hand words scout"
    verb = keys.add("hand", run(_hand), "hand wallets to a key, or back to the words", *examples)
    verb.add_argument("key", metavar="KEY", help=key)
    verb.add_argument("agent", metavar="AGENT", nargs="?")
    verb.add_argument("--all", action="store_true", help="every EVM wallet, and new ones too")
    verb.add_argument("--network", default="", help="only the wallets there")
    summary = "forget a key that owns nothing"
    verb = keys.add("remove", run(_remove), summary, "corral signer remove trezor")
    verb.add_argument("key", metavar="KEY", help=key)

    group = verbs.group("signature", "fetch signatures from an offline key or a Safe's owners")
    group.add("list", run(_waiting), "list what waits for a signature", "corral signature list")
    example = "corral signature export 3fa85f64 request.json"
    export = group.add("export", run(_export), "write a request as a file or a code", example)
    example = "corral signature add 0x4355c47d…"
    verb = group.add("add", run(_receive), "add a signature, and go ahead if it is enough", example)
    verb.add_argument("signature", metavar="SIGNATURE", nargs="+", help="or a file, or - for stdin")
    summary = "go ahead with one that is signed, after that failed"
    retry = group.add("retry", run(_retry), summary, "corral signature retry 3fa85f64")
    drop = group.add("drop", run(_drop), "stop waiting for one", "corral signature drop 3fa85f64")
    for verb in export, retry, drop:
        verb.add_argument("id", metavar="ID", help="from `corral signature list`")
    export.add_argument("file", metavar="FILE", nargs="?", help="default: print a code")

    summary = "show a request from another Corral, and sign it"
    examples = "corral sign request.json", "corral sign corral-sign:pmrh… --with ledger"
    verb = verbs.add("sign", run(_sign), summary, *examples)
    verb.add_argument("file", metavar="FILE", help="or its code, or - for stdin")
    verb.add_argument("--with", dest="key", default="", metavar="KEY", help="a hardware wallet")
    verb.add_argument(
        "--despite-warnings", action="store_true", help="with --yes: even after a severe warning"
    )
