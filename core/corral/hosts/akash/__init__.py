"""Machines leased on Akash, through its Console, which holds the money and the lease."""

from corral.hosts.akash.host import AkashHost as open_host
from corral.hosts.akash.market import AkashMarket as open_market

__all__ = ["open_host", "open_market"]
