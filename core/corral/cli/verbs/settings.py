"""network, token, settings."""

from argparse import BooleanOptionalAction, Namespace
from collections.abc import Iterable

from msgspec.structs import replace

from corral.cli import session
from corral.cli.terminal import Result, Verbs, confirm, fields, table
from corral.model.networks import Network, node_host
from corral.model.text import format_duration, parse_duration
from corral.owner.context import Owner


def _network_json(network: Network) -> dict[str, object]:
    return {
        "name": network.name,
        "label": network.label,
        "ledger": network.ledger,
        "chain_id": network.chain_id,
        "testnet": network.testnet,
        "caveat": network.caveat or None,
        "confirmations": network.confirmations,
        "fee_cap": network.coin.plain(network.fee_cap),
        "nodes": [node_host(node) for node in network.nodes],
        "assets": [
            {"symbol": asset.symbol, "address": asset.id, "decimals": asset.decimals}
            for asset in network.assets
        ],
    }


def _network_table(networks: Iterable[Network]) -> str:
    return table(
        ["NETWORK", "CHAIN>", "MONEY", "ASSETS", "NODES"],
        (
            (
                network.name,
                network.chain_id,
                "play" if network.testnet else "real",
                ", ".join(asset.symbol for asset in network.assets),
                ", ".join(map(node_host, network.nodes)),
            )
            for network in networks
        ),
    )


async def _list(owner: Owner, _args: Namespace) -> Result:
    networks = owner.store.networks().values()
    return Result([_network_json(network) for network in networks], _network_table(networks))


async def _add(owner: Owner, args: Namespace) -> Result:
    from corral.owner import networks

    await session.unlock(owner)
    nodes = session.read_text(args.rpc_file, "--rpc-file").split() if args.rpc_file else []
    network = await networks.add(
        owner,
        args.name,
        [*args.rpc, *nodes],
        chain_id=args.chain_id,
        coin=args.coin,
        testnet=args.testnet,
        confirmations=args.confirmations,
        block_seconds=args.block_seconds,
        fee_cap=args.fee_cap,
        xahau=args.xahau,
        lez=args.lez,
    )
    text = f"{_network_table([network])}\n\n{network.caveat}".strip()
    return Result(_network_json(network), text)


async def _remove(owner: Owner, args: Namespace) -> Result:
    from corral.owner import networks

    network = owner.network(args.name)
    await session.unlock(owner)
    confirm(args, f"Remove your nodes and tokens for {network.label}?")
    networks.remove(owner, network.name)
    return await _list(owner, args)


async def _add_token(owner: Owner, args: Namespace) -> Result:
    from corral.owner import networks

    await session.unlock(owner)
    network = owner.network(args.network or owner.store.settings.network)
    token = await networks.add_token(owner, network.name, args.address, args.symbol)
    shown = {"symbol": token.symbol, "address": token.id, "decimals": token.decimals}
    text = f"Added {token.symbol} to {network.label}, with {token.decimals} decimal places."
    return Result({"network": network.name} | shown, text)


async def _settings(owner: Owner, args: Namespace) -> Result:
    changes = {"theme": args.theme, "notifications": args.notifications}
    if args.network:
        changes["network"] = owner.network(args.network).name
    if args.auto_lock:
        await session.unlock(owner)
        never = args.auto_lock.strip().lower() in ("never", "0")
        changes["auto_lock"] = 0 if never else parse_duration(args.auto_lock)
    given = {name: value for name, value in changes.items() if value is not None}
    if given:
        owner.store.save_settings(replace(owner.store.settings, **given))
    now = owner.store.settings
    shown = {
        name: getattr(now, name) for name in ("network", "auto_lock", "theme", "notifications")
    }
    lines = [
        ("Network for new wallets", now.network),
        ("The window locks after", format_duration(now.auto_lock) if now.auto_lock else "never"),
        ("Theme", now.theme),
        ("Notifications", "on" if now.notifications else "off"),
        ("Data folder", owner.home),
    ]
    return Result(shown, fields(lines))


def add(verbs: Verbs) -> None:
    run = session.with_owner
    network = verbs.group("network", "list, add and change networks and their nodes")
    network.add("list", run(_list), "list the networks", "corral network list")
    verb = network.add(
        "add",
        run(_add),
        "add an EVM, Xahau or LEZ network, or change one",
        "corral network add local --rpc http://127.0.0.1:8545 --testnet --confirmations 1",
        "corral network add base --rpc-file my-nodes.txt",
        "corral network add stand-in --xahau --rpc http://127.0.0.1:5005",
        "corral network add lez --lez --testnet --rpc http://127.0.0.1:3040",
    )
    verb.add_argument("name", metavar="NAME")
    verb.add_argument("--rpc", action="append", default=[], metavar="URL", help="can be repeated")
    verb.add_argument("--rpc-file", metavar="FILE", help="for URLs that hold an API key")
    verb.add_argument("--chain-id", type=int, metavar="N", help="refuse a node of any other chain")
    kind = verb.add_mutually_exclusive_group()
    kind.add_argument("--xahau", action="store_true", help="a new network is Xahau, not EVM")
    kind.add_argument("--lez", action="store_true", help="or a Logos Execution Zone test network")
    verb.add_argument("--coin", metavar="SYMBOL", help="the native coin; default: ETH")
    verb.add_argument("--testnet", action=BooleanOptionalAction, help="its money is play money")
    verb.add_argument("--confirmations", type=int, metavar="N", help="until settled; default: 3")
    verb.add_argument("--block-seconds", type=float, metavar="S", help="default: 2")
    verb.add_argument("--fee-cap", metavar="AMOUNT", help="for one payment; default: 0.005")
    summary = "remove an unused network, or reset a preset"
    verb = network.add("remove", run(_remove), summary, "corral network remove local")
    verb.add_argument("name", metavar="NAME")

    token = verbs.group("token", "add an ERC-20 token, or an issued currency on Xahau")
    example = "corral token add 0x60a3E35Cc302bFA44Cb288Bc5a4F316Fdb1adb42 --network base"
    verb = token.add("add", run(_add_token), "add a token by its address", example)
    verb.add_argument("address", metavar="ADDRESS", help="on Xahau: CURRENCY.ISSUER")
    verb.add_argument("--network", help="default: the one in `corral settings`")
    verb.add_argument("--symbol", default="", help="default: the token's own")

    example = "corral settings --network base --auto-lock 5m"
    verb = verbs.add("settings", run(_settings), "show or change settings", example)
    verb.add_argument("--network", help="for new wallets")
    verb.add_argument("--auto-lock", metavar="TIME", help="such as 10m, or never")
    verb.add_argument("--theme", type=str.lower, choices=["system", "light", "dark"])
    verb.add_argument("--notifications", action=BooleanOptionalAction)
