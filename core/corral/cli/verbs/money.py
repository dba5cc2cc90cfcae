"""wallet, limits, fund, withdraw, account."""

import shlex
from argparse import Namespace
from contextlib import suppress

from corral.cli import limit_options, session, spend_text
from corral.cli.terminal import Result, UsageError, Verbs, confirm, fields, note, progress, table
from corral.cli.verbs.agents import wallet_json
from corral.cli.verbs.policy import limit_diff
from corral.model.errors import CorralError
from corral.model.limits import Limit, WalletView
from corral.model.networks import LEZ, XAHAU, Network, no_lez_account
from corral.model.text import format_duration
from corral.owner.context import Owner
from corral.owner.records import Agent

_NETWORK_HELP = "default: that of the agent's first wallet, or its first with the asset"


def _qr(args: Namespace, network: Network, address: str) -> None:
    if args.qr and not args.json:
        import segno

        from corral.owner.wallets import funding_link

        segno.make(funding_link(network, address), micro=False).terminal(compact=True)


def _wallet(owner: Owner, agent: Agent, network_name: str | None, after: str = "") -> Result:
    from corral.owner.policy.raising import standing

    wallet = owner.wallet(agent.id, network_name)
    network, shown = owner.network(wallet.network), wallet_json(owner, wallet)
    head = [
        ("Agent", agent.name + " (frozen)" * bool(shown["frozen"])),
        ("Network", network.label + " (test network)" * network.testnet),
        ("Wallet", wallet.address),
    ]
    raises = "".join(f"\n{line}" for each in network.assets if (line := standing(wallet, each)))
    text = f"{fields(head)}\n\n{spend_text.holdings(shown['holdings'])}{raises}{after}"
    if network.ledger == LEZ:
        from corral.owner.lez import funding_command

        text += f"\n\nTo fund it, run: {funding_command(wallet.address)}\n\n{network.caveat}"
    return Result({"agent": agent.name, "caveat": network.caveat or None} | shown, text)


async def _view(owner: Owner, agent: Agent, network: str | None) -> WalletView:
    """A LEZ account is read from its daemon, which may be new and still lack its keys."""
    from corral.owner import checking

    if owner.network(owner.wallet(agent.id, network).network).ledger == LEZ:
        await session.for_tightening(owner)
        with suppress(CorralError):
            return await checking.current_view(owner, agent.id, network)
        await session.unlock(owner)
    return await checking.current_view(owner, agent.id, network)


async def _show(owner: Owner, args: Namespace) -> Result:
    agent = session.named(owner, args.agent)
    await _view(owner, agent, args.network)
    wallet = owner.wallet(agent.id, args.network)
    _qr(args, owner.network(wallet.network), wallet.address)
    others = "".join(
        f"\nIt also has a wallet on {owner.network(each.network).label}: "
        f"`corral wallet show {shlex.quote(agent.name)} --network {each.network}`."
        for each in agent.wallets
        if each.network != wallet.network
    )
    return _wallet(owner, agent, args.network, others and f"\n{others}")


async def _create(owner: Owner, args: Namespace) -> Result:
    from corral.owner import wallets
    from corral.owner.leases import runway

    agent = session.named(owner, args.agent)
    network = owner.network(args.network or owner.store.settings.network)
    limits = limit_options.read(args, network)
    await session.unlock(owner)
    assets = [asset for asset in network.assets if asset.id in limits]
    details = "\n".join(f"{asset.symbol}: {limits[asset.id].describe(asset)}" for asset in assets)
    real = "" if network.testnet else ", with real money and an unaudited contract"
    details = f"{details}\n\n{network.caveat}".strip()
    confirm(args, f"Create a wallet for {agent.name} on {network.label}{real}?", details)
    await wallets.create(owner, agent.id, network.name, limits, progress)
    if agent.place:  # its lease may have waited for this wallet
        for warning in await runway.arrange(owner, agent.place.slot):
            note(warning)
    after = (
        f"\n\nFund it by sending to the wallet's address on {network.label}. Include some "
        f"{network.coin.symbol}: the agent draws its network fees from there."
    )
    return _wallet(owner, agent, network.name, after * (network.ledger != LEZ))


async def _phrase(owner: Owner, args: Namespace) -> Result:
    from corral.owner import lez

    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    phrase = lez.recovery_phrase(owner, agent.id)
    confirm(args, f"Show the words that spend all of {agent.name}'s LEZ account?")
    return Result({"agent": agent.name, "phrase": phrase}, f"{phrase}\n\n{lez.PHRASE_USE}")


async def _limits(owner: Owner, args: Namespace) -> Result:
    from corral.owner import wallets

    agent = session.named(owner, args.agent)
    edits = args.per_payment, args.per_period, args.period
    editing = any(edit is not None for edit in edits)
    if editing and not args.asset:
        raise UsageError("Name the asset whose limit is to change, such as USDC.")
    network = owner.network(owner.wallet(agent.id, args.network, args.asset or "").network)
    asset = network.asset(args.asset) if args.asset else None
    view = await _view(owner, agent, network.name)
    if editing and asset:
        old = view.holdings[asset.id].usual
        kept = (
            asset.plain(old.per_payment),
            asset.plain(old.per_period),
            format_duration(old.period),
        )
        new = Limit.parse(asset, *(k if e is None else e for e, k in zip(edits, kept, strict=True)))
        await session.unlock(owner)
        diff = await limit_diff(owner, agent, network, asset, new)
        confirm(args, f"{diff}\n\nChange {agent.name}'s {asset.symbol} limit?")
        await wallets.set_limits(owner, agent.id, network.name, {asset.id: new}, progress)
    return _wallet(owner, agent, network.name)


async def _fund(owner: Owner, args: Namespace) -> Result:
    from corral.owner import wallets

    agent = session.named(owner, args.agent)
    network = owner.network(owner.wallet(agent.id, args.network, args.asset).network)
    asset = network.asset(args.asset)
    amount = asset.show(asset.parse(args.amount))
    await session.unlock(owner)
    confirm(args, f"Move {amount} from your address to {agent.name}'s wallet?")
    tx = await wallets.fund(owner, agent.id, network.name, args.amount, args.asset, progress)
    return _wallet(owner, agent, network.name, f"\n\nSent {amount}.\nTransaction {tx}")


async def _know_address(owner: Owner, network: str) -> None:
    """The vault shows its EVM address while locked, but not its Xahau one. LEZ needs a link."""
    if owner.network(network).ledger in (XAHAU, LEZ):
        await session.unlock(owner)


async def _withdraw(owner: Owner, args: Namespace) -> Result:
    from corral.owner import wallets

    agent = session.named(owner, args.agent)
    await _know_address(owner, owner.wallet(agent.id, args.network, args.asset).network)
    if args.to:  # it may be a payee's name, and the book is checked against the owner's key
        await session.unlock(owner)
    plan = await wallets.plan_withdrawal(
        owner, agent.id, args.network, args.amount, args.asset, args.to or "", args.tag
    )
    to = plan.to if plan.tag is None else f"{plan.to} (tag {plan.tag})"
    to = f"{plan.name} at {to}" if plan.name else to
    await session.unlock(owner)
    confirm(args, f"Withdraw {plan.summary} from {agent.name} to {to}?")
    held = owner.wallet(agent.id, plan.network).view
    units = plan.amount or (held and held.holdings[plan.asset.id].balance)
    tx = await wallets.withdraw(owner, plan, progress)
    shown = {
        "agent": agent.name,
        "network": plan.network,
        "amount": plan.asset.plain(units) if units else None,
        "asset": plan.asset.symbol,
        "to": plan.to,
        "tag": plan.tag,
        "tx": tx,
    }
    amount = plan.asset.show(units) if units else plan.summary
    return Result(shown, f"Withdrew {amount} to {to}.\nTransaction {tx}")


async def _account(owner: Owner, args: Namespace) -> Result:
    from corral.owner import wallets

    if owner.network(name := args.network or owner.store.settings.network).ledger == LEZ:
        raise no_lez_account()
    await _know_address(owner, name)
    account = await wallets.fee_account(owner, name)
    network, coin = account.network, account.network.coin
    _qr(args, network, account.address)
    shown = {
        "network": network.name,
        "address": account.address,
        "asset": coin.symbol,
        "balance": coin.plain(account.balance),
        "needed_for_a_wallet": coin.plain(account.needed),
    }
    row = account.address, network.label, coin.show(account.balance), coin.show(account.needed)
    return Result(shown, table(["YOUR ADDRESS", "NETWORK", "BALANCE>", "A WALLET TAKES>"], [row]))


def add(verbs: Verbs) -> None:
    run = session.with_owner
    wallet = verbs.group("wallet", "create an agent's wallet, or show it and how to fund it")
    example = "corral wallet create scout --limit USDC 50 200 --limit ETH 0.01 0.05"
    verb = wallet.add("create", run(_create), "deploy an agent's wallet", example)
    verb.add_argument("agent", metavar="AGENT")
    limit_options.add(verb)

    summary = "show a wallet's address, balances and budgets"
    verb = wallet.add("show", run(_show), summary, "corral wallet show scout --qr")
    verb.add_argument("agent", metavar="AGENT")
    verb.add_argument("--network", help=_NETWORK_HELP)
    verb.add_argument("--qr", action="store_true", help="also as a QR code, for funding it")

    summary = "show the recovery phrase of an agent's LEZ account, for LEZ's own wallet"
    verb = wallet.add("phrase", run(_phrase), summary, "corral wallet phrase scout")
    verb.add_argument("agent", metavar="AGENT")

    examples = "corral limits scout", "corral limits scout USDC --per-payment 80 --per-period 400"
    verb = verbs.add("limits", run(_limits), "show or change an agent's limits", *examples)
    verb.add_argument("agent", metavar="AGENT")
    verb.add_argument("asset", metavar="ASSET", nargs="?")
    verb.add_argument("--per-payment", metavar="AMOUNT", help="0 makes it always ask")
    verb.add_argument("--per-period", metavar="AMOUNT")
    verb.add_argument("--period", metavar="TIME", help="such as 12h, 1d or 1w")
    verb.add_argument("--network", help=_NETWORK_HELP)

    summary = "move money from your own address into a wallet"
    verb = verbs.add("fund", run(_fund), summary, "corral fund scout 250 USDC")
    verb.add_argument("agent", metavar="AGENT")
    verb.add_argument("amount", metavar="AMOUNT")
    verb.add_argument("asset", metavar="ASSET")
    verb.add_argument("--network", help=_NETWORK_HELP)

    summary = "take money out of a wallet, even with the daemon gone"
    verb = verbs.add("withdraw", run(_withdraw), summary, "corral withdraw scout all USDC")
    verb.add_argument("agent", metavar="AGENT")
    verb.add_argument("amount", metavar="AMOUNT", help="or `all`")
    verb.add_argument("asset", metavar="ASSET")
    verb.add_argument(
        "to", metavar="TO", nargs="?", help="an address or a payee; default: your own"
    )
    verb.add_argument("--tag", type=int, metavar="N", help="a destination tag, on Xahau")
    verb.add_argument("--network", help=_NETWORK_HELP)

    summary = "show your own address, which pays network fees"
    verb = verbs.add("account", run(_account), summary, "corral account --network base --qr")
    verb.add_argument("--network", help="default: the one in `corral settings`")
    verb.add_argument("--qr", action="store_true", help="also as a QR code, for funding it")
