"""The limits of a new wallet, as `wallet create` and `deploy` take them."""

from argparse import ArgumentParser, Namespace

from corral.model.limits import Limit
from corral.model.networks import Network


def add(verb: ArgumentParser) -> None:
    verb.add_argument("--network", help="default: the one in `corral settings`")
    verb.add_argument(
        "--limit",
        nargs=3,
        action="append",
        default=[],
        metavar=("ASSET", "A_PAYMENT", "A_PERIOD"),
        help="what it may spend unasked; with no limit, an asset always needs you",
    )
    verb.add_argument("--period", default="1d", metavar="TIME", help="default: 1d")


def read(args: Namespace, network: Network) -> dict[str, Limit]:
    """By asset id."""
    typed = [(network.asset(symbol), once, total) for symbol, once, total in args.limit]
    return {asset.id: Limit.parse(asset, once, total, args.period) for asset, once, total in typed}
