"""abi, side."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from corral.cli import session
from corral.cli.terminal import Result, Verbs, confirm, progress, table
from corral.model.text import plural
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.owner.calls import Abi, SideAccount


def _abi_json(abi: "Abi") -> dict[str, object]:
    functions = list(abi.functions.values())
    return {
        "name": abi.name,
        "network": abi.network,
        "address": abi.address,
        "functions": functions,
    }


async def _add(owner: Owner, args: Namespace) -> Result:
    from corral.owner import calls

    with Path(args.file).expanduser().open("rb") as file:
        data = file.read(calls.MAX_ABI + 1)
    network = args.network or owner.store.settings.network
    abi = await calls.plan_abi(owner, network, args.address, args.name, data)
    await session.unlock(owner)
    details = "\n".join(abi.functions.values())
    confirm(args, f"Show {abi.address} on {abi.network} as {abi.name}?", details)
    calls.add_abi(owner, abi)
    count = plural(len(abi.functions), "function")
    return Result(_abi_json(abi), f"Cards now decode {count} of {abi.name}.")


async def _list(owner: Owner, _args: Namespace) -> Result:
    from corral.owner import calls

    abis = calls.abis(owner)
    rows = ((abi.name, abi.network, abi.address, len(abi.functions)) for abi in abis)
    empty = "No ABIs yet. Add one with `corral abi add`."
    text = table(["NAME", "NETWORK", "ADDRESS", "FUNCTIONS>"], rows, empty)
    return Result(list(map(_abi_json, abis)), text)


async def _remove(owner: Owner, args: Namespace) -> Result:
    from corral.owner import calls

    await session.unlock(owner)
    abi = calls.remove_abi(owner, args.network or owner.store.settings.network, args.name)
    return Result(_abi_json(abi), f"Removed the ABI of {abi.name}.")


def _side_json(side: "SideAccount") -> dict[str, object]:
    balances = {
        asset.symbol: None if units is None else asset.plain(units)
        for asset, units in side.holdings
    }
    return {"network": side.network, "address": side.address, "balances": balances}


async def _side(owner: Owner, args: Namespace) -> "SideAccount":
    from corral.owner import calls

    agent = session.named(owner, args.agent)
    return await calls.side_account(owner, agent.id, args.network, args.asset)


async def _show(owner: Owner, args: Namespace) -> Result:
    side = await _side(owner, args)
    rows = ((asset.symbol, units and asset.plain(units)) for asset, units in side.holdings)
    text = f"Side account {side.address}\n\n{table(['ASSET', 'BALANCE>'], rows)}"
    return Result(_side_json(side), text)


async def _collect(owner: Owner, args: Namespace) -> Result:
    from corral.owner import calls

    side = await _side(owner, args)
    await session.unlock(owner)
    if held := ", ".join(asset.show(units) for asset, units in side.holdings if units):
        confirm(args, f"Move {held} to the agent's wallet?")
    tx = await calls.collect(owner, side, progress)
    text = f"Moved {held} to the agent's wallet.\nTransaction {tx}"
    return Result(_side_json(side) | {"tx": tx}, text)


def add(verbs: Verbs) -> None:
    run = session.with_owner
    group = verbs.group("abi", "teach cards to decode calls to a contract")
    example = "corral abi add Escrow 0x5FbDB2315678afecb367f032d93F642f64180aa3 escrow.json"
    adding = group.add("add", run(_add), "name a contract and add its ABI", example)
    adding.add_argument("name", metavar="NAME", help="what cards call it")
    adding.add_argument("address", metavar="ADDRESS")
    adding.add_argument("file", metavar="FILE", help="JSON, from a source that you trust")
    group.add("list", run(_list), "list the ABIs that you added", "corral abi list")
    removing = group.add("remove", run(_remove), "remove an ABI", "corral abi remove Escrow")
    removing.add_argument("name", metavar="NAME", help="or its address")
    for verb in (adding, removing):
        verb.add_argument("--network", help="default: the one in `corral settings`")

    group = verbs.group("side", "see or collect what an agent's calls have earned")
    summary = "show the side account's address and balances"
    show = group.add("show", run(_show), summary, "corral side show scout")
    examples = "corral side collect scout", "corral side collect scout USDC"
    summary = "move what the side account holds to the agent's wallet"
    for verb in (show, group.add("collect", run(_collect), summary, *examples)):
        verb.add_argument("agent", metavar="AGENT")
        verb.add_argument(
            "asset",
            metavar="ASSET",
            nargs="?",
            default="",
            help="a symbol, or any token's address; default: all listed assets",
        )
        verb.add_argument("--network", help="default: that of the agent's first wallet")
