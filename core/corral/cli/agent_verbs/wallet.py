"""spend, request, history, balance, status."""

from argparse import Namespace

from corral.cli import spend_text
from corral.cli.terminal import Result, Verbs, fields
from corral.model.text import parse_duration
from corral.sdk import Agent

_PAYEE = "0x70997970C51812dc3A010C7d01b50e0d17dc79C8"


def _spend(args: Namespace) -> Result:
    spend = Agent().spend(
        args.amount,
        args.asset,
        args.to,
        key=args.key,
        reason=args.reason,
        network=args.network,
        tag=args.tag,
        expires_in=args.expires_in,
    )
    return spend_text.one(spend)


def _request(args: Namespace) -> Result:
    wait = parse_duration(args.wait) if args.wait else 0
    return spend_text.one(Agent().request(args.id, wait=wait))


def _history(args: Namespace) -> Result:
    return spend_text.many(Agent().history(args.limit), "No spends yet.")


def _balance(args: Namespace) -> Result:
    holdings = Agent().balance(args.network)
    frozen = "\nThe wallet is frozen." if holdings[0]["frozen"] else ""
    return Result(holdings, spend_text.holdings(holdings) + frozen)


def _status(_args: Namespace) -> Result:
    status = Agent().status()
    lines = [
        ("Name", status["name"] if status["paired"] else "not paired yet"),
        *((f"Wallet on {network}", address) for network, address in status["wallets"].items()),
        ("Signer", status["signer"]),
        ("Key for shared files", status["age_key"]),
        ("Waiting for the owner", status["pending"]),
        ("Workspace", status["workspace"]),
        ("Version", status["version"]),
    ]
    return Result(status, fields(lines))


def add(verbs: Verbs) -> None:
    example = f'corral-agent spend 12.50 USDC {_PAYEE} --key invoice-1042 --reason "Hosting"'
    verb = verbs.add("spend", _spend, "pay within the limits, or else ask the owner", example)
    verb.add_argument("amount", metavar="AMOUNT", help="in whole units, such as 12.50")
    verb.add_argument("asset", metavar="ASSET", help="such as USDC or ETH")
    verb.add_argument("to", metavar="TO", help="the payee's address")
    verb.add_argument("--key", help="names the payment: the same key never pays twice")
    verb.add_argument("--reason", default="", help="shown to the owner")
    verb.add_argument("--network", help="default: that of the agent's first wallet")
    verb.add_argument("--tag", type=int, help="a destination tag, on ledgers that have them")
    verb.add_argument("--expires-in", metavar="TIME", help="how long it may wait; default: 1d")

    example = "corral-agent request invoice-1042 --wait 10m"
    verb = verbs.add("request", _request, "show what became of a spend", example)
    verb.add_argument("id", metavar="ID", help="its key or its id")
    verb.add_argument("--wait", metavar="TIME", help="wait this long for it to end")

    verb = verbs.add("history", _history, "list the latest spends", "corral-agent history --json")
    verb.add_argument("--limit", type=int, default=50, metavar="N", help="default: 50")
    verb = verbs.add("balance", _balance, "show balances and budgets", "corral-agent balance")
    verb.add_argument("--network", help="default: that of the agent's first wallet")
    verbs.add("status", _status, "show who this agent is", "corral-agent status --json")
